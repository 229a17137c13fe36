"""Reading text files, and writing files whole or not at all."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from similis.errors import SimilisError

Entry = Path | zipfile.Path
"""A file on disk or in a ZIP."""


def ending(path: Entry) -> str:
    """The suffix that tells a file's format: `.csv` for `a.CSV` and for `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_text(path: Entry) -> Iterator[TextIO]:
    """Unicode text with any line ends, gzipped if its name says so."""
    try:
        with path.open("rb") as stored:
            raw: Any = gzip.open(stored) if path.suffix.lower() == ".gz" else stored  # noqa: SIM115
            yield io.TextIOWrapper(raw, encoding=json.detect_encoding(raw.peek(4)[:4]))
    except UnicodeError as error:
        raise SimilisError(
            f"{path} is not Unicode text. Save it as UTF-8. "
            "In a spreadsheet, save it as 'CSV UTF-8'."
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SimilisError(f"{path} is not a complete gzip file: {error}.") from error


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds, and else leaves no trace."""
    # A link, pipe or device, such as /dev/stdout, must be written through and not replaced.
    if path.is_symlink() or (path.exists() and not path.is_file()):
        with path.open("wb") as file:
            yield file
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.partial")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
