"""A chart as data. The API serves it and the dashboard draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]
    """One for each of the chart's `x`."""
    low: Sequence[float | None] = ()
    high: Sequence[float | None] = ()
    """The ends of an interval about each value, if there is one."""


@dataclass(frozen=True)
class Level:
    """A value that is marked across the whole chart, such as chance."""

    name: str
    value: float


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    note: str
    """How to read it, in a sentence."""
    kind: Literal["line", "bar"]
    x_label: str
    y_label: str
    x: Sequence[float | str]
    """Numbers for a line, categories for bars."""
    series: Sequence[Series]
    levels: Sequence[Level] = ()
