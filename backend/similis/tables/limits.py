"""How large a file of data may be. Each check comes before the memory is spent."""

import zipfile

from similis.errors import SimilisError
from similis.files import Entry, open_text

MAX_ROWS = 20_000_000
MAX_CELLS = 500_000_000
MAX_BYTES = 8_000_000_000
"""Of any file, once it is unpacked."""
MAX_DOCUMENT_BYTES = 1_000_000_000
"""Of JSON or a workbook, which take many times their size in memory."""

_BLOCK = 1 << 20
_HEADER_ROWS = 100


def check_shape(file: object, rows: int, columns: int = 1) -> None:
    """Refuse a table with too many rows or cells."""
    if rows > MAX_ROWS:
        raise SimilisError(f"{file} has more than {MAX_ROWS:,} rows, the limit.")
    if rows * columns > MAX_CELLS:
        raise SimilisError(f"{file} has more than {MAX_CELLS:,} cells, the limit.")


def check_bytes(file: object, size: int, most: int = MAX_BYTES) -> None:
    """Refuse a file that is over `most` bytes once it is unpacked."""
    if size > most:
        raise SimilisError(f"{file} unpacks to more than {most / 1e9:g} GB, the limit.")


def check_archive(file: object, archive: zipfile.ZipFile, most: int = MAX_BYTES) -> None:
    """Refuse a ZIP whose entries are too large together."""
    check_bytes(file, sum(entry.file_size for entry in archive.infolist()), most)


def check_text(file: Entry) -> None:
    """Refuse a text file with too many lines or characters. Counting is quicker than parsing."""
    lines = size = 0
    with open_text(file) as stream:
        while block := stream.read(_BLOCK):
            lines, size = lines + block.count("\n"), size + len(block)
            check_shape(file, lines - _HEADER_ROWS)
            check_bytes(file, size)
