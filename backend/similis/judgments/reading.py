"""Reads files of judgments."""

import os
import re
from pathlib import Path

import pandas as pd

from similis.errors import SimilisError
from similis.judgments.arrays import Judgments
from similis.judgments.delimited import read_table
from similis.judgments.frames import column_name, from_frame
from similis.judgments.psiz import read_observations, read_sequences

FilePath = str | os.PathLike[str]

_NUMERIC_COLUMNS = ("weight", "rt_ms")
_MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "null", "NULL", "-", ".")
_NUMBER = r"[+-]?([1-9]\d{{0,2}}([{group}\s'\u2019]\d{{3}})+|\d*)([{decimal}]\d*)?([eE][+-]?\d+)?"
_NUMBER += r"(\s*ms)?"
_WITH_POINT = re.compile(_NUMBER.format(group=",", decimal="."))
_WITH_COMMA = re.compile(_NUMBER.format(group=".", decimal=","))


def read_judgments(path: FilePath, catalog: FilePath | None = None) -> pd.DataFrame:
    """Read and check a table of judgments.

    Parameters
    ----------
    path
        A CSV file, plain or gzipped; Parquet or JSON Lines; PsiZ's `obs.hdf5`; or a
        psiz-datasets folder, ZIP or session.
    catalog
        PsiZ's `catalog.hdf5` or `stimuli.txt`, if it is not beside `path`.

    Returns
    -------
    One row a trial: `query`, `reference_1`..., `choice_1`..., and the file's other columns.
    """
    table = _read_table(Path(path), catalog)
    _checked(table, path)
    text = dict.fromkeys(table.select_dtypes("category"), "str")
    return table.astype(text).reset_index(drop=True)


def read_judgment_arrays(path: FilePath, catalog: FilePath | None = None) -> Judgments:
    """The same files as `read_judgments`, straight to arrays."""
    return _checked(_read_table(Path(path), catalog), path)


def _checked(table: pd.DataFrame, path: FilePath) -> Judgments:
    if table.empty:
        raise SimilisError(f"{path} holds no judgments.")
    return from_frame(table, os.fspath(path))


def _read_table(path: Path, catalog: FilePath | None) -> pd.DataFrame:
    if not path.exists():
        raise SimilisError(f"There is no file {path}.")
    suffix, names = path.suffix.lower(), Path(catalog) if catalog else None
    if suffix in (".hdf5", ".h5"):
        return read_observations(path, names)
    if path.is_dir() or suffix in (".json", ".zip"):
        return read_sequences(path, names)
    if catalog:
        raise SimilisError("A catalog belongs with PsiZ's files: a table names its own stimuli.")
    if suffix in (".xlsx", ".xls", ".ods"):
        raise SimilisError(f"{path} is a spreadsheet. Save it as 'CSV UTF-8' first.")
    return _read_typed(path) if suffix in (".parquet", ".jsonl") else _read_csv(path)


def _read_typed(path: Path) -> pd.DataFrame:
    try:
        if path.suffix.lower() == ".parquet":
            table = pd.read_parquet(path)
        else:
            table = pd.read_json(path, lines=True, dtype=False)
    except ValueError as error:
        raise SimilisError(f"Cannot read {path}: {error}") from error
    return table.rename(columns=column_name).set_axis(pd.RangeIndex(1, len(table) + 1))


def _read_csv(path: Path) -> pd.DataFrame:
    table, separator = read_table(path, ("query", "reference_1"), column_name)
    columns = [table[name] for name in _NUMERIC_COLUMNS if list(table).count(name) == 1]
    columns = [column.cat.remove_unused_categories() for column in columns]
    cells = [cell for column in columns for cell in column.cat.categories]
    by_comma = _has_decimal_commas(cells, separator, path)
    return table.assign(**{str(c.name): _numbers(c, by_comma, path) for c in columns})


def _has_decimal_commas(cells: list[str], separator: str, path: Path) -> bool:
    """Whichever decimal mark suits more of the cells, or else the one that suits the separator."""
    point, comma = (
        sum(map(bool, map(form.fullmatch, cells))) for form in (_WITH_POINT, _WITH_COMMA)
    )
    doubtful = [cell for cell in cells if "," in cell and _WITH_POINT.fullmatch(cell)]
    if point != comma or not doubtful:
        return comma > point
    if separator not in ",;":
        raise SimilisError(
            f"{path}: the comma in {doubtful[0]} may mark decimals or thousands. "
            "Write the numbers without it."
        )
    return separator == ";"


def _numbers(column: pd.Series, by_comma: bool, path: Path) -> pd.Series:
    form, group = (_WITH_COMMA, ".") if by_comma else (_WITH_POINT, ",")
    cells = [cell.replace("\u2212", "-") for cell in column.cat.categories]
    plain = [
        re.sub(rf"[{group}\s'\u2019]|ms", "", cell).replace(",", ".")
        if form.fullmatch(cell)
        else ""
        for cell in cells
    ]
    values = pd.to_numeric(pd.Series([*plain, ""]), errors="coerce").to_numpy()
    numbers = pd.Series(values[column.cat.codes], column.index)
    # R and others write a word for a missing time, but a weight must not silently become 1.
    missing = column.isna() | (column.isin(_MISSING) & (column.name != "weight"))
    if (faulty := numbers.isna() & ~missing).any():
        row = column.index[int(faulty.argmax())]
        raise SimilisError(f"{path}, row {row}: the {column.name} {column[row]!r} is not a number.")
    return numbers
