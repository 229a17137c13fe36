"""The spike-and-slab prior, how it is learned, and the posterior of one value under it.

A value is exactly 0 (the spike) or exponential (the slab). The log odds of the slab are linear in
the stimulus's values on the stronger dimensions, since things that share one property tend to
share others. That is what lets a weak dimension be found among the noise.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from similis.array_types import Doubles, Floats
from similis.embedding.inference.arithmetic import compiled

LEVEL_SD, LINK_SD = 3.0, 1.0
"""Of the normal priors on the terms of the log odds."""

_LEAST_WEIGHT = 0.005
"""Keeps a Newton step short where the chance of the slab is near 0 or 1."""
_LOWEST_SCORE, _HIGHEST_SCORE = -30.0, 6.0
_ROOT_TAU = math.sqrt(math.tau)


class Prior(NamedTuple):
    """The log odds of the slab are `level` (d,) + values @ `links` (d, d), which is 0 on and under
    its diagonal. The slab's mean is `scale`."""

    level: Doubles
    links: Doubles
    scale: float

    def moments(self) -> tuple[Doubles, Doubles]:
        """The mean and variance (d,) of an unjudged stimulus, taking each dimension's chance of
        the slab at the means of the stronger ones."""
        mean = np.zeros_like(self.level)
        for axis, level in enumerate(self.level):
            mean[axis] = self.scale * expit(level + mean @ self.links[:, axis])
        return mean, 2 * self.scale * mean - mean**2


class Marginals(NamedTuple):
    """Each value's mean, variance, chance of the slab, and divergence from the prior: (n, d)."""

    mean: Floats
    variance: Floats
    present: Floats
    divergence: Floats


def marginals(shift: Floats, precision: Floats, log_odds: Floats, scale: float) -> Marginals:
    """The exact posterior of each value x, whose likelihood is exp(shift x - precision x^2 / 2)."""
    result = np.empty((4, *shift.shape), dtype=np.float32)
    _tilt(shift.ravel(), precision.ravel(), log_odds.ravel(), 1 / scale, result.reshape(4, -1))
    return Marginals(*result)


@compiled
def _tilt(shift: Floats, precision: Floats, log_odds: Floats, rate: float, result: Floats) -> None:
    for entry in range(len(shift)):
        # The slab's posterior is a normal cut off at 0, whose centre lies `score` sd above that.
        sd = 1 / math.sqrt(np.float64(precision[entry]))
        score = max((shift[entry] - rate) * sd, _LOWEST_SCORE)
        log_mass, hazard = score**2 / 2 + math.log(_ROOT_TAU * rate * sd), 0.0
        if score < _HIGHEST_SCORE:
            above = math.erfc(-score / math.sqrt(2)) / 2
            log_mass += math.log(above)
            hazard = math.exp(-(score**2) / 2) / (_ROOT_TAU * above)
        before = np.float64(log_odds[entry])
        after = before + log_mass
        total = _softplus(after)
        present = math.exp(after - total)
        mean = present * sd * (score + hazard)
        square = present * sd**2 * (1 + score * (score + hazard))
        tilt = (score / sd + rate) * mean - precision[entry] * square / 2
        result[0, entry], result[1, entry] = mean, max(square - mean**2, 0.0)
        result[2, entry], result[3, entry] = present, tilt - total + _softplus(before)


@compiled
def _softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


def improve(now: Marginals, log_odds: Floats, *, linked: bool) -> tuple[Prior, Doubles]:
    """One step of expectation maximisation from the prior that gave `log_odds` (n, d).

    Also returns what each dimension's terms cost in nats, by Laplace's approximation.
    """
    count, dimensions = now.mean.shape
    design = np.column_stack([np.ones(count, dtype=np.float32), now.mean]).T.copy()
    penalty = np.append(LEVEL_SD**-2, np.full(dimensions, LINK_SD**-2))
    chance = expit(log_odds.T)
    weight = chance * (1 - chance) + np.float32(_LEAST_WEIGHT)
    response = weight * log_odds.T + now.present.T - chance
    terms, cost = np.zeros((1 + dimensions, dimensions)), np.empty(dimensions)
    for axis in range(dimensions):
        used = slice(1 + axis * linked)
        curvature = (design[used] * weight[axis]) @ design[used].T + np.diag(penalty[used])
        terms[used, axis] = np.linalg.solve(curvature, design[used] @ response[axis])
        narrowing = np.linalg.slogdet(curvature / penalty[used]).logabsdet
        cost[axis] = (narrowing + penalty @ terms[:, axis] ** 2) / 2
    # The prior on the scale counts as one more value, of 1.
    scale = (now.mean.sum(dtype=float) + 1) / (now.present.sum(dtype=float) + 1)
    return Prior(terms[0], terms[1:], float(scale)), cost
