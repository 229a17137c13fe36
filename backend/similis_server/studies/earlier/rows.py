"""An imported file's judgments as one `.npy` batch after another, to be read with flat memory."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from similis.judgments.arrays import MAX_REFERENCES
from similis_server.studies.earlier.models import JudgmentFile

ROW = np.dtype(
    [
        ("query", "<i4"),
        ("references", "<i4", MAX_REFERENCES),
        ("choices", "i1", MAX_REFERENCES),
        ("weight", "<f8"),
        ("rt_ms", "<i8"),
        ("session", "<i4"),
        ("participant", "<i4"),
        ("simulated", "i1"),
    ]
)
"""Stimuli are indexes in the study, and people are numbered within the file. -1 is none."""

_ROWS_A_BATCH = 2000


def write_rows(rows: NDArray[Any], file: BinaryIO) -> None:
    """Write an array of `ROW`."""
    for start in range(0, len(rows), _ROWS_A_BATCH):
        np.save(file, rows[start : start + _ROWS_A_BATCH])


def row_batches(imported: JudgmentFile) -> Iterator[NDArray[Any]]:
    """The file's judgments, as arrays of `ROW`."""
    remaining = imported.judgments
    with default_storage.open(imported.rows_file) as file:
        while remaining:
            batch = np.lib.format.read_array(file)
            remaining -= len(batch)
            yield batch
