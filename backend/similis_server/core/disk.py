"""The data directory's disk: how much room is left, and files that are whole or absent."""

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.files.base import File
from django.core.files.storage import FileSystemStorage

FULL = "The disk is full. Free some space and try again."
RESERVE = 200_000_000
"""Bytes that uploads and copies leave free: room for half a million answers."""
_STEP = 4_000_000


def room() -> int:
    """Free bytes beyond the reserve."""
    return shutil.disk_usage(settings.DATA_DIR).free - RESERVE


def faults() -> list[str]:
    """A warning, in words. It is not stored, since a full disk could not store it."""
    if (spare := room()) > 0:
        return []
    left = f"{(spare + RESERVE) // 10**6} MB"
    return [f"The disk has {left} left. When it is full, answers wait and rounds fail."]


def is_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def drop_broken_uploads() -> None:
    """Delete what a killed web process was receiving."""
    for path in Path(settings.FILE_UPLOAD_TEMP_DIR).glob("tmp*.upload*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - 86_400:
                path.unlink()


def flush(path: str | Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_folders(paths: Iterable[str]) -> None:
    """Flush each folder on the way to these stored files, without which they would be lost too."""
    folders = {above for path in paths for above in Path(path).parents}
    for folder in folders:
        if folder.is_relative_to(settings.MEDIA_ROOT):
            flush(folder)


class Storage(FileSystemStorage):
    """Files in the data directory. One that a row names must outlast a power cut, as rows do."""

    def _save(self, name: str, content: File[bytes]) -> str:
        if content.size > _STEP and not hasattr(content, "temporary_file_path"):
            content = _InSteps(content, partial(self._flush, name))
        try:
            name = str(super()._save(name, content))  # type: ignore[misc]
            self._flush(name)
            flush_folders([self.path(name)])
        except OSError as error:
            if is_full(error):
                # Half a file would keep the disk full.
                self.delete(name)
            raise
        return name

    def _flush(self, name: str) -> None:
        flush(self.path(name))


class _InSteps(File[bytes]):
    """A large file that is flushed as it is written: answers would wait behind one long flush."""

    def __init__(self, content: File[bytes], flush: Callable[[], None]) -> None:
        super().__init__(content)
        self._flush = flush

    def chunks(self, chunk_size: int | None = None) -> Iterator[bytes]:
        for chunk in super().chunks(_STEP):
            yield chunk
            self._flush()
