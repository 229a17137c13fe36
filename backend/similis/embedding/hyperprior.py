"""Priors on the learned scales, which keep them sensible while judgments are few."""

import math

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import Blocks
from similis.embedding.posterior import TYPICAL_SCALE, TYPICAL_SPREAD

Floats = NDArray[np.float32]

# Standard deviations on a log scale.
_COMMON_SCALE_SD, _OWN_SCALE_SD, _GAIN_SD, _SPREAD_SD = 0.5, 0.3, 2.0, 0.4
_DETECTABLE = 0.24
"""Seen in simulation: the bound drops a dimension whose scale is under this / sqrt(information)."""


def detectable_scale(blocks: Blocks, count: int) -> float:
    """The prior scale below which these judgments could not tell an embedding from none.

    There the bound prefers a collapse to a point, which would claim that all stimuli are alike.
    """
    shown, ranked = blocks.shape.T
    information = ranked * (1 - 1 / shown) @ blocks.weight.sum(axis=1) / count
    return min(TYPICAL_SCALE, _DETECTABLE / math.sqrt(information))


class Hyperprior:
    """Log-normals, and a soft floor of `least_scale` under the scales' root mean square."""

    def __init__(self, count: int, dimensions: int, least_scale: float) -> None:
        covariance = _COMMON_SCALE_SD**2 + np.eye(dimensions) * _OWN_SCALE_SD**2
        self._precision = np.linalg.inv(covariance).astype(np.float32)
        # The bound's own pull on the scale grows with the number of coordinates.
        self._least_scale, self._firmness = least_scale, count * dimensions

    def __call__(
        self, log_scale: Floats, log_gain: Floats, log_spread: Floats
    ) -> tuple[float, Floats, Floats, Floats]:
        """The log density, up to a constant, and its gradients. The last two may be empty."""
        offsets = (
            log_scale - np.float32(math.log(TYPICAL_SCALE)),
            log_gain,
            log_spread - np.float32(math.log(TYPICAL_SPREAD)),
        )
        by_scale = -self._precision @ offsets[0]
        by_gain, by_spread = -offsets[1] / _GAIN_SD**2, -offsets[2] / _SPREAD_SD**2
        density = float(sum(map(np.dot, offsets, (by_scale, by_gain, by_spread)))) / 2
        variance = np.exp(2 * log_scale)
        overall = math.sqrt(variance.sum() / len(variance))
        if overall < self._least_scale:
            shortfall = math.log(self._least_scale / overall)
            density -= self._firmness * shortfall**2
            by_scale += 2 * self._firmness * shortfall * variance / variance.sum()
        return density, by_scale, by_gain, by_spread
