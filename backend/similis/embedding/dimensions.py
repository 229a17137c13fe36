"""Chooses dimensionality by held-out cross-entropy."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import make_blocks
from similis.embedding.folds import FOLDS, assign_folds
from similis.embedding.hyperprior import detectable_scale
from similis.embedding.member import Fit, fit_posterior
from similis.embedding.posterior import Posterior
from similis.embedding.relevance import feature_scale
from similis.judgments.arrays import Judgments

LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)

_FIRST_GUESS, _HIGHEST_FIRST_GUESS = 4, 16
_FEWEST_HELD_OUT = 50
_SLIGHT, _DECISIVE = 0.002, 0.015
"""Shares of the loss: one that is not worth a rung, and one that no lower rung will win back."""
_TELLING_SCALE = 0.085
"""Reached at about five 8-rank-2 judgments a stimulus."""


def choose_dimensions(
    judgments: Judgments, basis: NDArray[np.float32] | None, guess: int | None, seed: int
) -> tuple[int, ...]:
    """The dimensionalities for the members to take in turn. Usually there is one.

    Features fill as many dimensions as they are given, and each lengthens the small distances.
    Until judgments can tell how many are real, one has few, so that intervals span the doubt.
    """
    blocks, _, judged = make_blocks(judgments, np.random.default_rng(seed))
    if basis is not None and feature_scale(basis[judged], blocks) is None:
        basis = None
    telling = detectable_scale(blocks, int(judged.sum())) < _TELLING_SCALE
    evident = _FIRST_GUESS if basis is None else _evident_components(basis)
    if not (guess and telling):
        guess = evident or max(min(len(judged) // 8, _HIGHEST_FIRST_GUESS), 2)
    best = _walk_ladder(judgments, basis, guess, telling, seed)
    return (best,) if telling or evident else (best, min(best, max(best // 4, 2)), best)


def _walk_ladder(
    judgments: Judgments, basis: NDArray[np.float32] | None, guess: int, telling: bool, seed: int
) -> int:
    """Go up from `guess` and then down, as far as a held-out fifth favours it."""
    held = assign_folds(judgments) < FOLDS // 5
    ladder = [rung for rung in LADDER if rung < len(judgments.stimuli)]
    rung = int(np.abs(np.array(ladder) - guess).argmin())
    if min(held.sum(), (~held).sum()) < _FEWEST_HELD_OUT:
        return ladder[rung]
    training, heldout = judgments.subset(~held), judgments.subset(held)
    share, judged = heldout.weight / heldout.weight.sum(), judgments.judged()

    @cache
    def trial(rung: int) -> Fit:
        rng = np.random.default_rng([seed, ladder[rung]])
        return fit_posterior(training, heldout, ladder[rung], basis, None, rng, widen=False)

    def favours(other: int, rung: int) -> bool:
        """Spare dimensions inflate small distances, so a larger rung must earn its place."""
        gains = trial(rung).losses - trial(other).losses
        gain, slight = float(share @ gains), _SLIGHT * float(share @ trial(rung).losses)
        error = float(np.linalg.norm(share * (gains - gain)))
        smaller, larger = sorted((other, rung))
        unused = _used_dimensions(trial(larger).posterior, judged) <= ladder[smaller]
        margin = (1 if telling and not unused else 3) * error
        if other == larger:
            return gain > max(margin, slight)
        # Features fill any dimension that they are given, so there use proves nothing.
        if unused or basis is not None:
            return gain > -margin
        return gain - error > -2 * slight

    first = rung
    while rung + 1 < len(ladder) and favours(rung + 1, rung):
        rung += 1
    # Dimensions that too few judgments could not have shown are not thereby absent. And a line is
    # a poor start for finding more.
    for lower in range(rung - 1, 0, -1) if telling else ():
        excess = (share @ trial(lower).losses) / (share @ trial(rung).losses) - 1
        # A rung that was climbed to has earned its place, and yields only to a lower loss.
        climbed = rung > first
        if (climbed and excess < 0) or (not climbed and favours(lower, rung)):
            rung = lower
        # A fit may bend into a spare dimension, so one poor rung does not rule out the next.
        elif excess > _DECISIVE:
            break
    return ladder[rung]


def _evident_components(basis: NDArray[np.float32]) -> int | None:
    """How many components come before a sharp drop in variance, if one comes soon enough."""
    variance = np.append((basis**2).sum(axis=0), [0, 0])
    drops = np.flatnonzero(variance[1:-1] >= 3 * variance[2:]) + 2
    return int(drops[0]) if drops[0] <= min(len(basis) // 8, _HIGHEST_FIRST_GUESS) else None


def _used_dimensions(fitted: Posterior, judged: NDArray[np.bool_]) -> int:
    """How many directions the means spread along by more than half of their uncertainty."""
    scores = fitted.mean[judged] / np.sqrt((fitted.sd[judged] ** 2).mean(axis=0))
    scores -= scores.mean(axis=0)
    return int((np.linalg.eigvalsh(scores.T @ scores / len(scores)) > 0.5**2).sum())
