"""Spaces: how two positions give the log similarity that a choice rule weighs. NumPy only."""

from collections.abc import Callable

import numpy as np

from similis.array_types import Floats

BETA = 10.0
"""In the Euclidean space, choices follow exp(-BETA x distance), as in Roads & Love (2021)."""

EUCLIDEAN, SPARSE = "euclidean", "sparse"

Space = Callable[[Floats, Floats], Floats]
"""Takes the ends of P pairs, each (P, dimensions, ...), and gives their log similarity (P, ...)."""


def _euclidean(first: Floats, second: Floats) -> Floats:
    gap = first - second
    return np.asarray(np.float32(-BETA) * np.sqrt(np.einsum("pd...,pd...->p...", gap, gap)))


def _dot_product(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("pd...,pd...->p...", first, second))


SPACES: dict[str, Space] = {EUCLIDEAN: _euclidean, SPARSE: _dot_product}
