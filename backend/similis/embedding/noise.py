"""Cheap standard normal draws for large arrays."""

import math

import numpy as np
from numpy.typing import NDArray

_SLACK = 4096


class Noise:
    """Gives arrays of one shape as windows on a pool, each followed by its negative.

    The entries of an array are independent, and a window costs nothing, whereas drawing afresh
    would take longer than the likelihood. Opposite pairs cancel the linear part of the error.
    """

    def __init__(self, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        self._shape, self._size, self._rng = shape, math.prod(shape), rng
        self._pool = rng.standard_normal(self._size + max(self._size, _SLACK), dtype=np.float32)
        self._pending: NDArray[np.float32] | None = None

    def draw(self) -> NDArray[np.float32]:
        """The next array, which the caller must not write to."""
        if self._pending is not None:
            opposite, self._pending = -self._pending, None
            return opposite
        start = self._rng.integers(len(self._pool) - self._size)
        self._pending = self._pool[start : start + self._size].reshape(self._shape)
        return self._pending
