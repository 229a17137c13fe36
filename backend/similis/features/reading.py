"""Reads features from a file or a DataFrame."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from similis.errors import SimilisError
from similis.features.table import Features, join_features
from similis.files import whole_file
from similis.judgments.cells import escape_cell, unescape_cell
from similis.judgments.delimited import first_rows, read_rows
from similis.judgments.frames import stimulus_name

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan?|-?inf|#?n/a", re.IGNORECASE)
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_BLOCK_HEADING = re.compile(r"(.+) #\d+")
_CELLS_A_CHUNK = 10_000_000

FeatureTable = str | os.PathLike[str] | pd.DataFrame | Features


def read_features(source: FeatureTable | Mapping[str, FeatureTable]) -> Features:
    """Features from an `.npz` file, a CSV file whose first column is the stimulus, or a DataFrame
    indexed by stimulus. Several of these, by name, are joined as blocks."""
    if isinstance(source, Mapping):
        return join_features({name: read_features(table) for name, table in source.items()})
    if isinstance(source, Features):
        return source
    if isinstance(source, pd.DataFrame):
        return Features(tuple(map(stimulus_name, source.index)), source.to_numpy(), "a DataFrame")
    path = Path(source)
    if not path.is_file():
        raise SimilisError(f"There is no features file {path}.")
    with path.open("rb") as stream:
        is_archive = stream.read(4) == b"PK\x03\x04"
    return Features.load(path, path.name) if is_archive else _read_csv(path)


def write_features_csv(features: Features, path: Path) -> None:
    """Write features in the CSV layout that `read_features` takes."""
    names = pd.Index(map(escape_cell, features.stimuli), name="stimulus")
    columns = [f"feature_{number + 1}" for number in range(features.values.shape[1])]
    if len(features.blocks) > 1:
        columns = [f"{name} #{at + 1}" for name, width in features.blocks for at in range(width)]
    with whole_file(path) as file:
        pd.DataFrame(features.values, names, columns, copy=False).to_csv(file)


def _read_csv(path: Path) -> Features:
    head = first_rows(path)
    separator = max(head, key=lambda mark: sum(len(_numbers_in(cells)) for cells in head[mark]))
    rows = head[separator]
    first, name_column = _locate(rows, path)
    marks = "".join(number for cells in rows[first:] for number in _numbers_in(cells))
    commas = marks.count(",") > marks.count(".")
    width = max(map(len, rows[max(first - 1, 0) : first + 1]))
    options: dict[str, Any] = {"dtype": {name_column: "str"}, "decimal": "," if commas else "."}
    names, parts, faults = [], [], dict[int, tuple[int, str]]()
    for table in read_rows(path, separator, first, width, _CELLS_A_CHUNK // width + 1, **options):
        table = table.dropna(how="all")
        names.append(table[name_column].fillna("").str.strip())
        parts.append(_as_numbers(table.drop(columns=name_column), commas, faults))
    # A column without any number holds labels or notes.
    numeric = np.any([~np.isnan(part).all(axis=0) for part in parts], axis=0)
    if not numeric.any():
        raise SimilisError(f"{path} has no rows that hold a stimulus and its numbers.")
    stimuli = pd.concat(names)
    _check_names(stimuli, path)
    columns = np.delete(np.arange(width), name_column)[numeric].tolist()
    if found := [(*faults[column], column) for column in columns if column in faults]:
        row, cell, column = min(found, key=lambda fault: fault[0])
        raise SimilisError(
            f"{path}, row {row}, column {column + 1}: '{cell}' is not a plain number."
        )
    # Each part is let go as it is copied, so the numbers are never in memory twice.
    values, end = np.empty((len(stimuli), len(columns)), np.float32), len(stimuli)
    while parts:
        start = end - len(parts[-1])
        values[start:end], end = parts.pop()[:, numeric], start
    headings = dict(enumerate(rows[first - 1] if first else []))
    blocks = _blocks([headings.get(column, "") for column in columns])
    return Features(tuple(map(unescape_cell, stimuli)), values, path.name, blocks)


def _blocks(headings: list[str]) -> tuple[tuple[str, int], ...]:
    """The blocks that headings such as `colour #1` name, if every column has one."""
    names = [found[1] for heading in headings if (found := _BLOCK_HEADING.fullmatch(heading))]
    widths = Counter(names)
    in_runs = len(names) == len(headings) and names == list(widths.elements())
    return tuple(widths.items()) if in_runs else ()


def _check_names(names: pd.Series, path: Path) -> None:
    if (names == "").any():
        raise SimilisError(f"{path}, row {(names == '').idxmax()}: the stimulus is empty.")
    if _SUMMARY.fullmatch(names.iloc[-1]):
        raise SimilisError(
            f"{path}, row {names.index[-1]}: {names.iloc[-1]!r} looks like a summary of the table. "
            "Delete that row or, if it is a stimulus, move it up."
        )


def _locate(rows: list[list[str]], path: Path) -> tuple[int, int]:
    """The first row of data, and the column of names: the one headed `stimulus`, or the first."""
    for number, cells in enumerate(rows):
        if len(cells) > 1 and "stimulus" in (headings := [cell.casefold() for cell in cells]):
            return number + 1, headings.index("stimulus")
    widths = [len(cells) for cells in rows if _numbers_in(cells)]
    if not widths:
        raise SimilisError(f"{path} has no rows that hold a stimulus and its numbers.")
    # A title may hold a number too, but is narrower than the table.
    first = next(
        i for i, cells in enumerate(rows) if _numbers_in(cells) and len(cells) >= mode(widths)
    )
    numbers = _numbers_in(rows[first])
    counts = ([str(start + step) for step in range(len(numbers))] for start in (0, 1))
    numbered_header = not rows[first][0] or (len(numbers) > 3 and numbers in counts)
    return first + numbered_header, 0


def _numbers_in(cells: list[str]) -> list[str]:
    return [cell for cell in cells[1:] if _NUMBER.fullmatch(cell)]


def _as_numbers(
    table: pd.DataFrame, commas: bool, faults: dict[int, tuple[int, str]]
) -> NDArray[np.float32]:
    """The cells as numbers or NaN. `faults` gains each column's first NaN, by row and text."""
    numbers = table.copy(deep=False)
    # One faulty cell leaves its whole column as text, decimal commas and all.
    for column, cells in table.select_dtypes(exclude="number").items():
        text = cells.astype("str").str.strip().str.replace("\u2212", "-")
        numbers[column] = pd.to_numeric(text.str.replace(",", ".") if commas else text, "coerce")
    values = numbers.to_numpy(np.float32)
    gaps = np.isnan(values)
    for place in np.flatnonzero(gaps.any(axis=0)).tolist():
        cells = table.iloc[:, place][gaps[:, place]][:1].astype("str").fillna("")
        faults.setdefault(int(table.columns[place]), (cells.index[0], cells.iloc[0]))
    return values
