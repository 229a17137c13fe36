"""Tables whose columns have headings, from any kind of file."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from similis.errors import SimilisError
from similis.files import Entry, ending, open_text
from similis.tables import limits
from similis.tables.sheets import Sheet, refuse_several, sheets_of

TYPED = (".parquet", ".jsonl", ".ndjson")
"""The endings of files that tell numbers, text and empty cells apart."""

ROW_NUMBERS = re.compile(r"|Unnamed: 0(\.\d+)?|\.\.\.1")
"""The headings that pandas and R give a column of row numbers."""

_LINES_A_CHUNK = 50_000


@dataclass(frozen=True)
class Records:
    """A table whose index holds the rows' numbers in a spreadsheet.

    With a `separator`, the cells were text and the columns are categories. Without one, they have
    the types that the file gave them.
    """

    frame: pd.DataFrame
    separator: str = ""


def plain_heading(heading: str) -> str:
    """`File Name` as `file_name`."""
    return re.sub(r"[\s-]+", "_", heading.strip().casefold())


def read_records(file: Entry, required: Sequence[str]) -> Records:
    """The table that has the `required` columns, under plain headings."""

    def is_header(cells: Sequence[str]) -> bool:
        return set(required) <= set(map(plain_heading, cells))

    found = read_typed(file) if ending(file) in TYPED else under_header(sheets_of(file), is_header)
    if found is None or not is_header(list(found.frame.columns)):
        raise SimilisError(f"{file} has no header row with the columns {', '.join(required)}.")
    return Records(found.frame.rename(columns=plain_heading), found.separator)


def under_header(sheets: list[Sheet], is_header: Callable[[list[str]], bool]) -> Records | None:
    """The rows under the first header, without the columns that have no heading."""
    first_rows = (
        (sheet, next((row for row, cells in enumerate(sheet.head, 1) if is_header(cells)), 0))
        for sheet in sheets
    )
    if not (found := [(sheet, row) for sheet, row in first_rows if row]):
        return None
    refuse_several([sheet for sheet, _ in found])
    sheet, row = found[0]
    headings = sheet.head[row - 1]
    table = sheet.cells(row, len(headings))
    named = [place for place, heading in enumerate(headings) if not ROW_NUMBERS.fullmatch(heading)]
    # Files joined end to end repeat their header.
    repeated = np.all([table[place] == headings[place] for place in named], axis=0)
    table = table.loc[~repeated, named].dropna(how="all")
    return Records(table.set_axis([headings[place] for place in named], axis=1), sheet.separator)


def read_typed(file: Entry) -> Records:
    """A Parquet or JSON Lines file."""
    if ending(file) == ".parquet":
        return numbered(_read_parquet(file))
    limits.check_text(file)
    return numbered(pd.concat([pd.DataFrame(), *_json_chunks(file)]).infer_objects())


def numbered(frame: pd.DataFrame) -> Records:
    """A typed table, with its rows numbered from 1."""
    return Records(frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1)))


def read_json(file: Entry) -> Any:
    """A whole JSON document."""
    with open_text(file) as stream:
        blocks, size = [], 0
        while block := stream.read(1 << 24):
            limits.check_bytes(file, size := size + len(block), limits.MAX_DOCUMENT_BYTES)
            blocks.append(block)
    try:
        return json.loads("".join(blocks))
    except (ValueError, RecursionError) as error:
        raise SimilisError(f"{file} is not JSON: {error}.") from error


def _read_parquet(file: Entry) -> pd.DataFrame:
    import pyarrow as pa  # Deferred: only this format needs it.
    import pyarrow.parquet as pq

    try:
        with file.open("rb") as stream:
            about = pq.read_metadata(stream)
            groups = [about.row_group(number) for number in range(about.num_row_groups)]
            limits.check_shape(file, sum(group.num_rows for group in groups), about.num_columns)
            limits.check_bytes(file, sum(group.total_byte_size for group in groups))
            # Repeated text stays a dictionary, so that a small file cannot fill the memory.
            table = pq.ParquetFile(stream, read_dictionary=about.schema.names).read()
        frame: pd.DataFrame = table.to_pandas()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise SimilisError(f"Cannot read {file} as Parquet: {error}") from error
    return frame.reset_index() if any(frame.index.names) else frame


def _json_chunks(file: Entry) -> Iterator[pd.DataFrame]:
    with open_text(file) as stream:
        lines, done = ((n, line) for n, line in enumerate(stream, 1) if line.strip()), 0
        while rows := [_json_row(file, *line) for line in islice(lines, _LINES_A_CHUNK)]:
            chunk = pd.DataFrame(rows)
            limits.check_shape(file, done := done + len(chunk), chunk.shape[1])
            yield chunk


def _json_row(file: Entry, number: int, line: str) -> dict[str, Any]:
    try:
        if isinstance(row := json.loads(line), dict):
            return row
    except (ValueError, RecursionError):
        pass
    raise SimilisError(f"Cannot read {file}: line {number} is not a JSON object.")
