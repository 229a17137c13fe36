"""Keeps a researcher's file until a worker has read it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from django.core.files.base import File
from django.core.files.storage import default_storage

from similis.errors import SimilisError
from similis_server.studies import files


def name_of(upload: File[bytes]) -> PurePath:
    """The file's name as its sender gave it."""
    return PurePath(upload.name or "upload")


def keep(upload: File[bytes], stem: str) -> str:
    """Store an upload under our own name, and under its ending, by which readers know formats."""
    suffix = re.search(r"(\.\w{1,9}(\.gz)?)?$", name_of(upload).name.lower())
    return default_storage.save(stem + (suffix[0] if suffix else ""), upload)


@contextmanager
def reading(stored: str, known_as: str) -> Iterator[Path]:
    """The path of a kept file. Messages about it use `known_as` in place of that path."""
    with files.local_file(stored) as path:
        try:
            yield path
        except SimilisError as error:
            ours = f"{re.escape(str(path))}|{re.escape(path.name)}"
            raise SimilisError(re.sub(ours, lambda _: known_as, str(error))) from error
