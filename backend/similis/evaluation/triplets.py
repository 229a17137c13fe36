"""The triplets that ranked choices imply: 13 for a choice of two among eight references."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import ranked_references
from similis.judgments.arrays import MAX_REFERENCES, PAD, Judgments

Closeness = Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]
"""Takes two (P,) arrays of stimuli, and gives (K, P) values that are higher for closer pairs."""

_NEAR, _FAR = np.triu_indices(MAX_REFERENCES, 1)
_TRIALS_A_CHUNK = 50_000


def implied_triplets(judgments: Judgments) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """(T, 3) stimuli, as query, choice and a reference that it beat, and each one's judgment."""
    ranked, implied = _implied(judgments)
    rows, pairs = np.nonzero(implied)
    columns = judgments.query[rows], ranked[rows, _NEAR[pairs]], ranked[rows, _FAR[pairs]]
    return np.column_stack(columns), rows


def count_triplets(judgments: Judgments) -> NDArray[np.uint8]:
    """How many triplets each judgment implies."""
    counts: NDArray[np.uint8] = _implied(judgments)[1].sum(axis=1, dtype=np.uint8)
    return counts


def count_right(judgments: Judgments, closeness: Closeness) -> NDArray[np.uint8]:
    """(K, N) triplets of each judgment that each of K measures gets right. Ties are wrong."""
    counts = []
    for start in range(0, max(len(judgments), 1), _TRIALS_A_CHUNK):
        chunk = judgments.subset(slice(start, start + _TRIALS_A_CHUNK))
        ranked, implied = _implied(chunk)
        rows, places = np.nonzero(ranked != PAD)
        values = closeness(chunk.query[rows], ranked[rows, places])
        table = np.zeros((len(values), *ranked.shape), dtype=values.dtype)
        table[:, rows, places] = values
        counts.append(((table[..., _NEAR] > table[..., _FAR]) & implied).sum(2, dtype=np.uint8))
    return np.hstack(counts)


def _implied(judgments: Judgments) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The references in ranked order, and which of the 28 pairs of places each judgment orders."""
    ranked, shapes = ranked_references(judgments)
    return ranked, (shapes[:, 1:] > _NEAR) & (shapes[:, :1] > _FAR)
