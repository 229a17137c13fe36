"""The choice model's arithmetic for compiled loops, which fitting, scoring and selection share.

Similarity falls exponentially with Euclidean distance, and each choice follows Luce's rule among
the references not yet chosen. All is float32, and inlines into other Numba functions' loops.
"""

import numpy as np
from numpy.typing import NDArray

from similis.embedding.definition.spaces import BETA
from similis.kernels import kernel

FAST_MATH = {"nsz", "arcp", "contract", "reassoc"}
"""Lets loops vectorise, while a NaN still spreads to where it can be noticed."""

compiled = kernel(nogil=True, fastmath=FAST_MATH, error_model="numpy")

_LOWEST_EXPONENT = np.float32(-80.0)
_LOG2_E = np.float32(1 / np.log(2))
_LN_2 = np.float32(np.log(2))


@kernel(fastmath=FAST_MATH, error_model="numpy", forceinline=True)
def fast_exp(x: np.float32) -> np.float32:
    """exp(x) for x < 88, to about 1e-5 of its value, and never below exp(-80).

    Unlike the C library's, it has no call or branch, so a loop around it becomes SIMD code.
    """
    clamped = max(np.float32(x), _LOWEST_EXPONENT)
    power = np.floor(clamped * _LOG2_E + np.float32(0.5))
    rest = clamped - power * _LN_2
    series = np.float32(1 / 120) * rest + np.float32(1 / 24)
    series = series * rest + np.float32(1 / 6)
    series = series * rest + np.float32(1 / 2)
    series = series * rest + np.float32(1)
    series = series * rest + np.float32(1)
    return np.float32(series * np.int32((np.int32(power) + 127) << 23).view(np.float32))


@kernel(fastmath=FAST_MATH, error_model="numpy", forceinline=True)
def distance(points: NDArray[np.float32], first: int, second: int) -> np.float32:
    """Euclidean distance between two rows of `points` (n, dimensions)."""
    total = np.float32(0)
    for axis in range(points.shape[1]):
        gap = points[first, axis] - points[second, axis]
        total += gap * gap
    return np.float32(np.sqrt(total))


@kernel(fastmath=FAST_MATH, error_model="numpy", forceinline=True)
def similarity(distance: np.float32) -> np.float32:
    """exp(-10 x distance), always positive. A session's sensitivity multiplies the distance."""
    return fast_exp(np.float32(-BETA) * np.float32(distance))


@kernel(fastmath=FAST_MATH, error_model="numpy", forceinline=True)
def choice_probability(chosen: np.float32, remaining: np.float32) -> np.float32:
    """Luce's rule: `remaining` sums the similarities still on offer, `chosen` among them."""
    return chosen / remaining
