"""Reads features from a file or a DataFrame."""

import os
import re
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from similis.errors import SimilisError
from similis.features.table import Features
from similis.judgments.cells import escape_cell, unescape_cell
from similis.judgments.delimited import first_rows, read_rows
from similis.judgments.frames import stimulus_name

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan?|-?inf|#?n/a", re.IGNORECASE)


def read_features(source: str | os.PathLike[str] | pd.DataFrame | Features) -> Features:
    """Features from an `.npz` file, a CSV file whose first column is the stimulus, or a DataFrame
    indexed by stimulus."""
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
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(features.values, names, columns).to_csv(path)


def _read_csv(path: Path) -> Features:
    head = first_rows(path)
    separator = max(head, key=lambda mark: sum(len(_numbers_in(cells)) for cells in head[mark]))
    rows = head[separator]
    first, name_column = _locate(rows, path)
    marks = "".join(number for cells in rows[first:] for number in _numbers_in(cells))
    commas = marks.count(",") > marks.count(".")
    width = max(map(len, rows[max(first - 1, 0) : first + 1]))
    table = read_rows(
        path, separator, first, width, dtype={name_column: "str"}, decimal="," if commas else "."
    ).dropna(how="all")
    names = table.pop(name_column).fillna("").str.strip()  # type: ignore[arg-type]
    # A column without any number holds labels or notes.
    numbers = table.apply(_as_numbers, commas=commas).dropna(how="all", axis="columns")
    if numbers.empty:
        raise SimilisError(f"{path} has no rows that hold a stimulus and its numbers.")
    if (names == "").any():
        raise SimilisError(f"{path}, row {(names == '').idxmax()}: the stimulus is empty.")
    for row, column in np.argwhere(numbers.isna())[:1]:
        row, column = numbers.index[row], numbers.columns[column]
        cell = table[column].astype("str").fillna("")[row]
        raise SimilisError(
            f"{path}, row {row}, column {column + 1}: '{cell}' is not a plain number."
        )
    return Features(tuple(map(unescape_cell, names)), numbers.to_numpy(np.float32), path.name)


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


def _as_numbers(column: pd.Series, commas: bool) -> pd.Series:
    """One faulty cell leaves its whole column as text, decimal commas and all."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("str").str.strip().str.replace("\u2212", "-")
    return pd.to_numeric(text.str.replace(",", ".") if commas else text, errors="coerce")
