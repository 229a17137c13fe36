"""Finds and reads the table in a CSV file, as people and spreadsheets save it."""

import csv
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similis.errors import SimilisError
from similis.files import open_text
from similis.judgments.cells import unescape_cell

SEPARATORS = ",;\t|"
MAX_ROWS = 20_000_000

_HEAD_CHARACTERS = 1 << 20
_HEAD_ROWS = 100


def plain_heading(heading: str) -> str:
    """`File Name` as `file_name`."""
    return re.sub(r"[\s-]+", "_", heading.casefold())


def read_table(
    path: Path, required: Sequence[str], column_name: Callable[[str], str] = plain_heading
) -> tuple[pd.DataFrame, str]:
    """The table under the first row that has the `required` columns, and its separator.

    Columns are categorical text, trimmed, and missing where empty. The index holds the rows'
    numbers in a spreadsheet. Empty rows and columns without a heading are left out.
    """
    headers = (
        (separator, number, cells)
        for separator, rows in first_rows(path).items()
        for number, cells in enumerate(rows, 1)
        if set(required) <= set(map(column_name, cells))
    )
    separator, skip, headings = next(headers, ("", 0, []))
    if not headings:
        raise SimilisError(f"{path} has no header row with the columns {' and '.join(required)}.")
    names = [column_name(heading) for heading in headings]
    (cells,) = read_rows(path, separator, skip, len(names), MAX_ROWS + 1, dtype=object)
    table = pd.DataFrame({position: _trimmed(column) for position, column in cells.items()})
    # Files joined end to end repeat their header.
    repeated = np.all([table[i] == headings[i] for i in map(names.index, required)], axis=0)
    kept = table.notna().any(axis="columns") & ~repeated
    return table.set_axis(names, axis="columns").loc[kept, list(map(bool, names))], separator


def first_rows(path: Path) -> dict[str, list[list[str]]]:
    """The cells of the file's first rows, as each possible separator would split them."""
    with open_text(path) as stream:
        head = stream.read(_HEAD_CHARACTERS)
    lines = re.split(r"\r\n|\r|\n", head, maxsplit=_HEAD_ROWS)[:_HEAD_ROWS]
    return {separator: [_cells(line, separator) for line in lines] for separator in SEPARATORS}


def read_rows(
    path: Path, separator: str, skip: int, width: int, chunk: int, **options: Any
) -> Iterator[pd.DataFrame]:
    """The rows after the first `skip` lines, `chunk` at a time, numbered as in a spreadsheet."""
    with open_text(path) as stream, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for _ in range(skip):
            stream.readline()
        try:
            done = 0
            for table in pd.read_csv(
                stream,
                sep=separator,
                names=range(width),
                index_col=False,
                chunksize=chunk,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            ):
                if (done := done + len(table)) > MAX_ROWS:
                    raise SimilisError(f"{path} has more than {MAX_ROWS:,} rows, the limit.")
                yield table.set_axis(pd.RangeIndex(done - len(table), done) + skip + 1)
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            found = re.search(r"(line|row) (\d+)", str(error))
            row = skip + (int(found[2]) + (found[1] == "row") if found else done + 1)
            fault = "an unclosed quote" if "EOF" in str(error) else "more cells than the header"
            raise SimilisError(f"{path}, row {row}: it has {fault}.") from error


def _trimmed(column: pd.Series) -> pd.Series:
    """A column as categories, without the space around its cells or the export's apostrophes."""
    codes, cells = pd.factorize(column.to_numpy())
    trimmed = [unescape_cell(cell.strip()) or None for cell in cells]
    merged, categories = pd.factorize(np.array([*trimmed, None], dtype=object))
    return pd.Series(pd.Categorical.from_codes(merged[codes], pd.Index(categories)), column.index)


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]
