"""Posterior draws, stored as a byte each beside their mean and sd. NumPy only."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from similis.array_types import Floats, Mask

BYTE_SD = 32
"""A stored deviation counts in this many parts of an sd."""

_VALUES_A_MEMBER, _FEWEST_DRAWS, _MOST_DRAWS = 2_000_000, 16, 64


def draw_count(n_stimuli: int, dimensions: int) -> int:
    """How many draws a member keeps: an even number, and fewer where each is large."""
    affordable = _VALUES_A_MEMBER // (n_stimuli * dimensions) // 2 * 2
    return min(max(affordable, _FEWEST_DRAWS), _MOST_DRAWS)


class Draws(NamedTuple):
    """One member's `mean` and `sd` (n, d), and `deviations` (n, d, draws) from them."""

    mean: Floats
    sd: Floats
    deviations: NDArray[np.int8]

    @classmethod
    def of(cls, points: Floats) -> Self:
        """From (draws, n, d) positions that face one way."""
        mean, sd = points.mean(axis=0), points.std(axis=0)
        scores = (points - mean) * (BYTE_SD / sd.clip(1e-12))
        deviations = np.rint(scores, out=scores).clip(-127, 127, out=scores).astype(np.int8)
        return cls(mean, sd, np.ascontiguousarray(deviations.transpose(1, 2, 0)))

    def among(self, others: Self, mine: Mask) -> Self:
        """These rows where `mine` is true, and those of `others` in between."""
        order = np.argsort(np.argsort(~mine, kind="stable"))
        return type(self)(
            np.concatenate([self.mean, others.mean])[order],
            np.concatenate([self.sd, others.sd])[order],
            np.concatenate([self.deviations, others.deviations])[order],
        )


def mirrored_noise(draws: int, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """(draws, *shape) normals in opposite pairs, so that their mean is exactly 0."""
    half = rng.standard_normal((draws // 2, *shape), dtype=np.float32)
    return np.concatenate([half, -half])
