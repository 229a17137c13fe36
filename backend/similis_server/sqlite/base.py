"""Django's SQLite backend, with the writers of one process queueing for their turn.

SQLite has no queue. A writer that finds it locked sleeps, for up to a tenth of a second at a time,
while others that came later get in.
"""

import threading
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_turn = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    _has_turn = False

    def _start_transaction_under_autocommit(self) -> None:
        if not _turn.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self._has_turn = True
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._pass_turn()
            raise

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Every atomic block ends here, or by closing the connection."""
        if autocommit:
            self._pass_turn()
        super().set_autocommit(autocommit, *arguments, **options)

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._pass_turn()

    def _pass_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            _turn.release()
