"""Bootstrap replicates. The first is the estimate itself, and all columns share each resample,
so that the difference of two columns is a paired difference."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from similis.judgments.arrays import PAD

RESAMPLES = 1000
LEVEL = 0.95
FEWEST_JUDGMENTS = 20
"""Fewer get no interval: they often agree by chance, and resamples would then hardly differ."""

_MOST_GROUPS = 2000
_RESAMPLES_A_CHUNK = 50


class SessionBootstrap:
    """Resamples whole sessions, since one person's answers in one sitting are not independent.

    Past 2,000, sessions are pooled at random into that many groups, which are still independent
    of one another and so give the same intervals.
    """

    def __init__(self, session: NDArray[np.int32], rng: np.random.Generator) -> None:
        unit = numbered_units(session)
        units = unit.max() + 1
        self._group = rng.permutation(units)[unit] % _MOST_GROUPS
        self._weights = np.vstack(list(_resample(min(units, _MOST_GROUPS), rng)))

    def ratio(self, right: NDArray[Any], total: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        """Replicates of the sum of `right` over that of `total`, among the `rows` of a mask."""
        group, groups = self._group[rows], self._weights.shape[1]
        above, below = (np.bincount(group, counts[rows], groups) for counts in (right, total))
        with np.errstate(invalid="ignore"):
            replicates: NDArray[Any] = self._weights @ above / (self._weights @ below)
        units = np.count_nonzero(below)
        if units < 2 or len(group) < FEWEST_JUDGMENTS:
            replicates[1:] = np.nan
            return replicates
        # The bootstrap takes the spread of a few sessions for known. Student's t does not.
        tail = (1 + LEVEL) / 2
        widening = stdtrit(units - 1, tail) / ndtri(tail) * np.sqrt(units / (units - 1))
        return np.asarray((replicates[0] + widening * (replicates - replicates[0])).clip(0, 1))


def half_deviations(columns: NDArray[Any], halves: NDArray[Any]) -> NDArray[np.float64]:
    """What to add to `spearman`'s replicates of `columns` (C, P) for the draw of people.

    `halves` (2 S, P) are the similarities of fits to the two halves of S splits. Half the
    difference between a split's two correlations varies as the whole sample's correlation does.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        each = np.corrcoef(_ranks(columns), _ranks(halves))[: len(columns), len(columns) :]
    gaps = np.nan_to_num(each[:, ::2] - each[:, 1::2]) / 2
    draws = np.random.default_rng(0).standard_normal((gaps.shape[1], RESAMPLES))
    return np.pad(gaps @ draws / np.sqrt(gaps.shape[1]), ((0, 0), (1, 0)))


def spearman(
    columns: NDArray[Any],
    compared: Sequence[tuple[int, int]],
    pairs: NDArray[np.intp],
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Replicates of the rank correlation of each `compared` two of `columns` (C, P).

    Pairs of stimuli belong to no session, and those that share a stimulus are not independent.
    So stimuli are resampled, and a pair counts as often as the product of their counts.
    """
    ranks = _ranks(columns)
    ranks -= ranks.mean(axis=1, keepdims=True)
    one, other = np.transpose(compared)
    terms = np.vstack([ranks, ranks**2, ranks[one] * ranks[other]])
    replicates = []
    with np.errstate(invalid="ignore", divide="ignore"):
        for counts in _resample(pairs.max() + 1, rng):
            weights = counts[:, pairs[0]] * counts[:, pairs[1]]
            moments = terms @ weights.T / weights.sum(axis=1)
            mean, square, product = np.split(moments, [len(ranks), 2 * len(ranks)])
            sd = np.sqrt(square - mean**2)
            replicates.append((product - mean[one] * mean[other]) / (sd[one] * sd[other]))
    return np.hstack(replicates).clip(-1, 1)


def summarise(replicates: NDArray[Any]) -> tuple[float | None, list[float] | None]:
    """The estimate and its percentile interval, each None where it is undefined."""
    estimate, resampled = replicates[0], replicates[1:][np.isfinite(replicates[1:])]
    if not np.isfinite(estimate):
        return None, None
    ends = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
    return float(estimate), np.quantile(resampled, ends).tolist() if resampled.size else None


def numbered_units(session: NDArray[np.int32]) -> NDArray[np.intp]:
    """Sessions or participants numbered from 0. A judgment without one stands alone."""
    alone = -1 - np.arange(len(session))
    return np.unique(np.where(session == PAD, alone, session), return_inverse=True)[1]


def _resample(units: int, rng: np.random.Generator) -> Iterator[NDArray[np.float64]]:
    """How often each unit is drawn, in chunks of resamples: first every unit once."""
    yield np.ones((1, units))
    for _ in range(RESAMPLES // _RESAMPLES_A_CHUNK):
        draws = rng.integers(units, size=(_RESAMPLES_A_CHUNK, units))
        yield np.array([np.bincount(draw, minlength=units) for draw in draws], dtype=np.float64)


def _ranks(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Within each row, with ties averaged. SciPy's would add half a second of imports."""
    return pd.DataFrame(rows.T).rank().to_numpy(np.float64, copy=True).T
