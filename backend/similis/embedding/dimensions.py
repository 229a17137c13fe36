"""Chooses dimensionality by held-out cross-entropy."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import make_blocks
from similis.embedding.folds import FOLDS, assign_folds
from similis.embedding.member import Fit, fit_posterior
from similis.embedding.posterior import Posterior
from similis.embedding.relevance import feature_scale
from similis.judgments.arrays import Judgments

LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)

_FIRST_GUESS, _FIRST_GUESS_WITH_FEATURES = 4, 8
_FEWEST_HELD_OUT = 50


def choose_dimensions(
    judgments: Judgments, basis: NDArray[np.float32] | None, guess: int | None, seed: int
) -> int:
    """Walk the ladder from `guess`, up and then down, while a held-out fifth clearly favours it."""
    blocks, _, judged = make_blocks(judgments, np.random.default_rng(seed))
    if basis is not None and feature_scale(basis[judged], blocks) is None:
        basis = None
    held = assign_folds(judgments) < FOLDS // 5
    enough = min(held.sum(), (~held).sum()) >= _FEWEST_HELD_OUT
    if not (guess and enough):
        guess = _FIRST_GUESS if basis is None else _FIRST_GUESS_WITH_FEATURES
    ladder = [rung for rung in LADDER if rung < len(judgments.stimuli)]
    rung = int(np.abs(np.array(ladder) - guess).argmin())
    if not enough:
        return ladder[rung]
    training, heldout = judgments.subset(~held), judgments.subset(held)
    share = heldout.weight / heldout.weight.sum()

    @cache
    def trial(rung: int) -> Fit:
        rng = np.random.default_rng([seed, ladder[rung]])
        return fit_posterior(training, heldout, ladder[rung], basis, None, rng, widen=False)

    def favours(other: int, rung: int) -> bool:
        """A rung must win by a standard error. But where the larger fit leaves its further
        dimensions unused, the smaller is kept unless it loses by three."""
        gains = trial(rung).losses - trial(other).losses
        gain = float(share @ gains)
        error = float(np.linalg.norm(share * (gains - gain)))
        smaller, larger = sorted((other, rung))
        if _used_dimensions(trial(larger).posterior, judged) > ladder[smaller]:
            return gain > error
        return gain > (-3 if other == smaller else 3) * error

    first = rung
    while rung + 1 < len(ladder) and favours(rung + 1, rung):
        rung += 1
    # With few judgments a line may be all that shows, but it is a poor start for finding more.
    while first >= rung > 1 and favours(rung - 1, rung):
        rung -= 1
    return ladder[rung]


def _used_dimensions(fitted: Posterior, judged: NDArray[np.bool_]) -> int:
    """How many directions the means spread along by more than half of their uncertainty."""
    scores = fitted.mean[judged] / np.sqrt((fitted.sd[judged] ** 2).mean(axis=0))
    scores -= scores.mean(axis=0)
    return int((np.linalg.eigvalsh(scores.T @ scores / len(scores)) > 0.5**2).sum())
