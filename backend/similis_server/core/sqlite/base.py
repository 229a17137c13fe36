"""Django's SQLite backend, with writers queueing for their turn.

SQLite has no queue. A writer that finds it locked sleeps, for up to a tenth of a second at a time,
while others that came later get in. Here threads queue within a process, and processes on a file.
"""

import fcntl
import os
import threading
from functools import cache
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_turn = threading.Lock()


@cache
def _lock_file(database: str) -> int:
    return os.open(f"{database}.lock", os.O_CREAT | os.O_RDWR, 0o600)


class DatabaseWrapper(base.DatabaseWrapper):
    _has_turn = False

    def _start_transaction_under_autocommit(self) -> None:
        self._shared = _lock_file(self.settings_dict["NAME"])
        if not _turn.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self._has_turn = True
        try:
            fcntl.flock(self._shared, fcntl.LOCK_EX)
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
            fcntl.flock(self._shared, fcntl.LOCK_UN)
            _turn.release()
