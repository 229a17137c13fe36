"""What a person or a model read in a plate, as results take it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from similis.plates.strings import Task

RECIPE = ("text", "pair", "ground", "figure", "contrast", "seed", "geometry")
"""The columns from which a plate can be drawn again."""

CHOICES = {"shown": ("plate", "mask"), "mode": ("fixed", "adaptive"), "task": tuple(Task)}
"""The columns that take one of a few words."""


class Answer(NamedTuple):
    """`reader` is "people" or a model's name. A call that failed has an `error`."""

    reader: str
    shown: str
    mode: str
    text: str
    task: str
    pair: str
    contrast: float
    response: str
    session: str = ""
    weight: float = 1.0
    error: str = ""


COLUMNS = tuple(name for name in Answer._fields if name not in Answer._field_defaults)
"""Those that every reading has."""


def answer_from(row: Mapping[Any, Any]) -> Answer:
    """The answer in a row that may have other columns too."""
    return Answer(**{name: row[name] for name in Answer._fields if name in row})
