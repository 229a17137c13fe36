"""Grids of text cells: a delimited file as each separator would split it, or a workbook's sheet."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TextIO

import numpy as np
import pandas as pd

from similis.errors import SimilisError
from similis.files import Entry, open_text
from similis.tables import limits
from similis.tables.cells import unescape_cell

WORKBOOKS = (".xlsx", ".xlsm")

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1 << 20
_HEAD_ROWS = 100
_CELLS_A_CHUNK = 10_000_000


@dataclass(frozen=True)
class Sheet:
    """One way to read a file as rows. `title` is a worksheet's, and empty for a text file."""

    file: Entry
    title: str
    separator: str
    text: Callable[[], AbstractContextManager[TextIO]]

    @cached_property
    def head(self) -> list[list[str]]:
        """The trimmed cells of the first rows."""
        return [self._cells(line) for line in _first_lines(self.text)]

    def chunks(self, skip: int, width: int, **options: Any) -> Iterator[pd.DataFrame]:
        """The rows after the first `skip`, numbered as in a spreadsheet. `options` go to pandas."""
        with self.text() as stream, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            for _ in range(skip):
                stream.readline()
            try:
                done = 0
                for table in pd.read_csv(
                    stream,
                    sep=r"\s+" if self.separator == " " else self.separator,
                    names=range(width),
                    index_col=False,
                    chunksize=_CELLS_A_CHUNK // width + 1,
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                    **options,
                ):
                    limits.check_shape(self.file, done := done + len(table), width)
                    yield table.set_axis(pd.RangeIndex(done - len(table), done) + skip + 1)
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                found = re.search(r"(line|row) (\d+)", str(error))
                row = skip + (int(found[2]) + (found[1] == "row") if found else done + 1)
                fault = "an unclosed quote" if "EOF" in str(error) else "more cells than the header"
                raise SimilisError(f"{self.file}, row {row}: it has {fault}.") from error

    def cells(self, skip: int, width: int) -> pd.DataFrame:
        """The same rows at once, as categories of trimmed text, and without the empty ones."""
        parts = [
            [_trimmed(column) for _, column in chunk.items()]
            for chunk in self.chunks(skip, width, dtype=object)
        ]
        columns = [pd.api.types.union_categoricals(list(each)) for each in zip(*parts, strict=True)]
        table = pd.DataFrame(dict(enumerate(columns)), columns=range(width))
        return table.set_axis(table.index + skip + 1).dropna(how="all")

    def _cells(self, line: str) -> list[str]:
        line = line.strip() if self.separator == " " else line
        try:
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return []
        return [cell.strip() for cell in cells]


def sheets_of(file: Entry) -> list[Sheet]:
    """Every way to read the file. The caller knows which one holds its table."""
    if file.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise SimilisError(f"{file} is a spreadsheet of another kind. Save it as .xlsx first.")
    if file.suffix.lower() in WORKBOOKS:
        return [
            Sheet(file, title, ",", partial(io.StringIO, text)) for title, text in _worksheets(file)
        ]
    limits.check_text(file)
    text = partial(open_text, file)
    lines = [line for line in _first_lines(text) if line.strip()]
    spaced = lines and not set(lines[-1]) & set(_SEPARATORS)
    return [Sheet(file, "", mark, text) for mark in _SEPARATORS + " " * bool(spaced)]


def refuse_several(sheets: list[Sheet]) -> None:
    """Reading one of several worksheets that hold data would lose the others without a word."""
    if len(titles := [repr(sheet.title) for sheet in sheets if sheet.title]) > 1:
        raise SimilisError(
            f"{sheets[0].file} has such a table on the sheets {', '.join(titles)}. "
            "Put the rows on one sheet, or save the one that you mean as a file of its own."
        )


def _first_lines(text: Callable[[], AbstractContextManager[TextIO]]) -> list[str]:
    with text() as stream:
        return stream.read(_HEAD_CHARACTERS).split("\n", _HEAD_ROWS)[:_HEAD_ROWS]


def _trimmed(column: pd.Series) -> pd.Categorical:
    """A column as categories, without the space around its cells or the export's apostrophes."""
    codes, cells = pd.factorize(column.to_numpy())
    trimmed = [unescape_cell(cell.strip()) or None for cell in cells]
    merged, categories = pd.factorize(np.array([*trimmed, None], dtype=object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(categories, dtype="str"))


def _worksheets(file: Entry) -> Iterator[tuple[str, str]]:
    """The title of each worksheet, and its values as CSV."""
    import openpyxl  # Deferred: only workbooks need it.

    try:
        with file.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            limits.check_archive(file, zipfile.ZipFile(stream), limits.MAX_DOCUMENT_BYTES)
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                for sheet in book.worksheets:
                    yield sheet.title, _as_csv(file, sheet)
    except (SimilisError, MemoryError):
        raise
    except Exception as error:  # Damage comes as any of the ZIP and XML readers' exceptions.
        raise SimilisError(f"{file} is not an intact .xlsx workbook ({error}).") from error


def _as_csv(file: Entry, sheet: Any) -> str:
    # The size that a sheet declares is often wrong, and would cut its rows short.
    sheet.reset_dimensions()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        limits.check_shape(file, number, len(values))
        cells = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
        while cells and cells[-1] is None:
            cells.pop()
        writer.writerow(cells)
    return text.getvalue()
