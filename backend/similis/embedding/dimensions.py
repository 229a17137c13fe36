"""Chooses dimensionality by held-out cross-entropy."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from similis.embedding.folds import FOLDS, assign_folds
from similis.embedding.member import fit_posterior
from similis.embedding.scoring import predictive_losses
from similis.judgments.arrays import Judgments

LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_FIRST_GUESS = 4
_FEWEST_HELD_OUT = 30
_WORTH_A_RUNG = 0.002


def choose_dimensions(
    judgments: Judgments, basis: NDArray[np.float32] | None, guess: int | None, seed: int
) -> int:
    """Climb the ladder from `guess` while a fifth of the trials is predicted better, or else
    descend while it is predicted no worse."""
    ladder = [rung for rung in LADDER if rung < len(judgments.stimuli)] or [1]
    rung = int(np.abs(np.array(ladder) - (guess or _FIRST_GUESS)).argmin())
    held = assign_folds(judgments) < FOLDS // 5
    if min(held.sum(), (~held).sum()) < _FEWEST_HELD_OUT:
        return ladder[rung]
    training, validation = judgments.subset(~held), judgments.subset(held)

    @cache
    def loss(rung: int) -> float:
        rng = np.random.default_rng([seed, ladder[rung]])
        fitted, _ = fit_posterior(training, ladder[rung], basis, None, rng)
        losses = predictive_losses(
            fitted.mean[None], fitted.sd[None], validation, draws=64, seed=seed
        )
        return float(np.average(losses, weights=validation.weight)) + _WORTH_A_RUNG * rung

    for direction in (1, -1):
        while 0 <= rung + direction < len(ladder) and loss(rung + direction) < loss(rung):
            rung += direction
    return ladder[rung]
