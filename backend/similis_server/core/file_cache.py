"""Django's cache in files, without its listing of them all at each write."""

import random

from django.core.cache.backends.filebased import FileBasedCache


class Cache(FileBasedCache):
    def _cull(self) -> None:
        if random.random() < 0.01:
            super()._cull()  # type: ignore[misc]
