"""Read plates and readings from files: a folder's metadata, a study's export, a model's log."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from similis.errors import SimilisError
from similis.judgments.cells import unescape_cell
from similis.plates.folder import METADATA
from similis.plates.readers.log import read_log
from similis.plates.readers.running import Question
from similis.plates.records import RECIPE, plate_from
from similis.plates.results import COLUMNS
from similis.plates.strings import Task

_CHOICES = {"shown": ("plate", "mask"), "mode": ("fixed", "adaptive"), "task": tuple(Task)}


def read_questions(source: Path, count: int | None = None) -> list[Question]:
    """The first `count` images that a folder holds, or that a study's export says people saw."""
    path = source / METADATA if source.is_dir() else source
    questions = []
    for row in _read_csv(path, RECIPE)[:count].to_dict("records"):
        file = path.parent / row["file_name"] if "file_name" in row else None
        if file and not (file.resolve().is_relative_to(path.parent.resolve()) and file.is_file()):
            raise SimilisError(
                f"{path.parent} lacks {row['file_name']!r}. If `similis plates generate` was "
                "stopped, run it again to finish."
            )
        shown, mode = row.get("shown", "plate"), row.get("mode", "fixed")
        questions.append(Question(plate_from(row), shown, mode, file))
    return questions


def read_readings(paths: Iterable[Path]) -> pd.DataFrame:
    """Models' `.jsonl` readings and studies' CSV exports as one table for `results`."""
    tables = []
    for path in {path.resolve(): path for path in paths}.values():
        if path.suffix.lower() == ".jsonl":
            table = pd.DataFrame(read_log(path))
            _require(path, table, COLUMNS)
        else:
            table = _read_csv(path, COLUMNS)
        for column in {"contrast", "weight"} & set(table):
            table[column] = _numbers(path, table[column])
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _read_csv(path: Path, required: Sequence[str]) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=str, keep_default_na=False).map(unescape_cell)
    _require(path, table, required)
    for column, choices in _CHOICES.items():
        if column in table:
            table[column] = table[column].str.lower()
            if strange := set(table[column]) - set(choices):
                raise SimilisError(
                    f"In {path}, {column} is {' or '.join(choices)}, not {min(strange)!r}."
                )
    return table


def _require(path: Path, table: pd.DataFrame, columns: Sequence[str]) -> None:
    if table.empty:
        raise SimilisError(f"{path} has no rows.")
    if missing := [column for column in columns if column not in table]:
        raise SimilisError(f"{path} lacks the columns {', '.join(missing)}.")


def _numbers(path: Path, column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if len(bad := column[~np.isfinite(numbers) | (numbers < 0)]):
        raise SimilisError(f"In {path}, the {column.name} {bad.iloc[0]!r} is not a number from 0.")
    return numbers
