"""A reader's contrast threshold, from a posterior on a grid, and the contrast to try next.

The chance of an exact answer rises with log contrast along a logistic curve, from a guess to one
minus a lapse rate. The threshold is the contrast halfway up. The next contrast is the one whose
answer says most about the threshold alone, whatever the slope and lapse rate.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

LEVELS = tuple(np.geomspace(2, 100, 18).round(1).tolist())
"""The CIEDE2000 contrasts at which plates are drawn ahead."""

# The grid outruns the levels, so that a reader who is always right or wrong is not forced inside.
_LOG_THRESHOLD = np.linspace(np.log(1), np.log(200), 160)
_SLOPE = np.geomspace(2, 16, 7)[:, None]
_LAPSE = np.array([0.01, 0.03, 0.06, 0.1, 0.2])

# Between the 1 in 90 of numbers and the 1 in 3,264 of other strings; either is all but nothing.
_GUESS = 0.005


@dataclass(frozen=True)
class Threshold:
    """The posterior median and the central 95% interval, as CIEDE2000 contrasts."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        if self.low < LEVELS[0] and self.high > LEVELS[-1]:
            return "unknown"
        if self.high > LEVELS[-1]:
            return f"above {min(self.low, LEVELS[-1]):.3g}"
        if self.low < LEVELS[0]:
            return f"below {max(self.high, LEVELS[0]):.3g}"
        return f"{self.estimate:.3g} ({self.low:.3g} to {self.high:.3g})"


def estimate_threshold(contrasts: Iterable[float], correct: Iterable[bool]) -> Threshold:
    """The threshold that answers at these contrasts imply."""
    mass = _posterior(contrasts, correct).sum(axis=(1, 2))
    quantiles = np.interp([0.5, 0.025, 0.975], mass.cumsum() - mass / 2, _LOG_THRESHOLD)
    return Threshold(*np.exp(quantiles).tolist())


def next_contrast(
    contrasts: Iterable[float], correct: Iterable[bool], available: Sequence[float] = LEVELS
) -> float:
    """The available contrast with the highest expected information gain, given answers so far."""
    posterior = _posterior(contrasts, correct)
    mass = posterior.sum(axis=(1, 2))
    right_and_threshold = np.array(
        [np.einsum("tsl,tsl->t", _chance(c), posterior) for c in available]
    )
    possible = mass > 1e-12
    given_threshold = right_and_threshold[:, possible] / mass[possible]
    gain = _entropy(right_and_threshold.sum(axis=1)) - _entropy(given_threshold) @ mass[possible]
    return available[int(gain.argmax())]


@lru_cache(maxsize=64)
def _chance(contrast: float) -> NDArray[np.float64]:
    """The chance of an exact answer, of shape (thresholds, slopes, lapse rates)."""
    above = (np.log(contrast) - _LOG_THRESHOLD)[:, None, None]
    return np.asarray(_GUESS + (1 - _GUESS - _LAPSE) / (1 + np.exp(-_SLOPE * above)))


@lru_cache(maxsize=128)
def _log_likelihood(contrast: float, right: bool) -> NDArray[np.float64]:
    return np.log(_chance(contrast) if right else 1 - _chance(contrast))


def _posterior(contrasts: Iterable[float], correct: Iterable[bool]) -> NDArray[np.float64]:
    """Of shape (thresholds, slopes, lapse rates), under a prior that is flat on the grid."""
    log = np.zeros((len(_LOG_THRESHOLD), len(_SLOPE), len(_LAPSE)))
    for outcome, times in Counter(zip(contrasts, correct, strict=True)).items():
        log += times * _log_likelihood(*outcome)
    posterior = np.exp(log - log.max())
    return np.asarray(posterior / posterior.sum())


def _entropy(chance: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(-chance * np.log(chance) - (1 - chance) * np.log1p(-chance))
