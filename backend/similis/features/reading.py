"""Reads features from a file or a DataFrame."""

import os
import re
from pathlib import Path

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
    separator = max(head, key=lambda separator: sum(map(_is_numeric, head[separator])))
    rows = head[separator]
    first = next((number for number, cells in enumerate(rows) if _is_numeric(cells)), None)
    if first is None:
        raise SimilisError(f"{path} has no rows that hold a stimulus and then its numbers.")
    # A faulty first row must be reported, not taken for a title: only the header is passed over.
    while first and any(_NUMBER.fullmatch(cell) for cell in rows[first - 1][1:]):
        if len(rows[first - 1]) != len(rows[first]):
            break
        first -= 1
    first += _is_numbered_header(rows[first])
    commas = any("," in cell for cells in rows[first:] if _is_numeric(cells) for cell in cells[1:])
    table = read_rows(
        path,
        separator,
        first,
        max(map(len, rows[max(first - 1, 0) : first + 1])),
        dtype={0: "str"},
        decimal="," if commas else ".",
    )
    table = table.dropna(how="all").dropna(how="all", axis="columns")
    if table.shape[1] < 2:
        raise SimilisError(f"{path} has a header but no features.")
    names = table.iloc[:, 0].fillna("").astype(str).str.strip()
    values = table.iloc[:, 1:].apply(pd.to_numeric, errors="coerce").to_numpy(np.float32)
    if (faulty := (names == "").to_numpy() | np.isnan(values).any(axis=1)).any():
        raise SimilisError(
            f"{path}, row {table.index[faulty.argmax()]}: expected a stimulus and then "
            f"{values.shape[1]:,} numbers."
        )
    return Features(tuple(map(unescape_cell, names)), values, path.name)


def _is_numeric(cells: list[str]) -> bool:
    filled = [cell for cell in cells[1:] if cell]
    return bool(filled) and all(map(_NUMBER.fullmatch, filled))


def _is_numbered_header(cells: list[str]) -> bool:
    """Whether a row is a header like pandas' `stimulus,0,1,2`."""
    filled = [cell for cell in cells[1:] if cell]
    counts = ([str(start + step) for step in range(len(filled))] for start in (0, 1))
    return cells[0].casefold() in ("", "stimulus") or (len(filled) > 3 and filled in counts)
