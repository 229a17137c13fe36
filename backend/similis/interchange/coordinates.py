"""An embedding as a table."""

import csv
import io
from collections.abc import Iterable, Iterator

import numpy as np

from similis.embedding.model import Model
from similis.judgments.cells import escape_cell

_ROWS_A_PIECE = 5000


def coordinates_csv(model: Model) -> Iterator[bytes]:
    """Pieces of a CSV file with each member's posterior mean and sd of each stimulus."""
    axes = range(1, model.dimensions + 1)
    yield _lines(
        [["stimulus", "member", *(f"{of}_{axis}" for of in ("mean", "sd") for axis in axes)]]
    )
    names = [escape_cell(name) for name in model.stimuli]
    for member, (mean, sd) in enumerate(zip(model.mean, model.sd, strict=True), 1):
        for start in range(0, len(names), _ROWS_A_PIECE):
            part = slice(start, start + _ROWS_A_PIECE)
            numbers = np.hstack([mean[part], sd[part]], dtype=float).round(6).tolist()
            yield _lines(
                [name, member, *row] for name, row in zip(names[part], numbers, strict=True)
            )


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
