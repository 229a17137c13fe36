"""Cosine, L1 and L2 distances between chosen pairs of feature vectors, in one pass over them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.embedding.inference.threads import thread_map
from similis.kernels import kernel

_PAIRS_A_TASK = 8192


def pair_distances(
    values: NDArray[np.float32], first: NDArray[Any], second: NDArray[Any]
) -> NDArray[np.float64]:
    """(3, P) cosine, L1 and L2 distances between rows of `values`.

    A vector of zeros has no direction, and lies at a cosine distance of 1 from all others.
    """
    first, second = first.astype(np.intp), second.astype(np.intp)

    def run(start: int) -> NDArray[np.float64]:
        part = slice(start, start + _PAIRS_A_TASK)
        sums: NDArray[np.float64] = _sums(values, first[part], second[part])
        return sums

    starts = range(0, max(len(first), 1), _PAIRS_A_TASK)
    dot, left, right, l1, squares = np.hstack(thread_map(run, starts))
    lengths = np.sqrt(left) * np.sqrt(right)
    cosine = np.divide(dot, lengths, out=np.zeros_like(dot), where=lengths > 0)
    return np.stack([1 - cosine, l1, np.sqrt(squares)])


# Sums are doubles: features that share a large offset differ in cosine only past the seventh digit.
@kernel(nogil=True, fastmath={"reassoc", "contract"})
def _sums(
    values: NDArray[np.float32], first: NDArray[np.intp], second: NDArray[np.intp]
) -> NDArray[np.float64]:
    sums = np.empty((5, len(first)))
    for pair in range(len(first)):
        one, other = values[first[pair]], values[second[pair]]
        dot = left = right = l1 = squares = 0.0
        for feature in range(len(one)):
            a, b = np.float64(one[feature]), np.float64(other[feature])
            dot += a * b
            left += a * a
            right += b * b
            l1 += abs(a - b)
            squares += (a - b) * (a - b)
        sums[0, pair], sums[1, pair], sums[2, pair] = dot, left, right
        sums[3, pair], sums[4, pair] = l1, squares
    return sums
