"""Fits one variational embedding."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pyro
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from similis.embedding.blocks import Blocks, make_blocks
from similis.embedding.posterior import TYPICAL_SCALE, Posterior
from similis.embedding.prior import predictive_scale
from similis.embedding.program import Program
from similis.embedding.scoring import predictive_losses
from similis.embedding.start import cold_start, reopen
from similis.embedding.training import train
from similis.embedding.widening import widening
from similis.judgments.arrays import Judgments

Floats = NDArray[np.float32]

_ENOUGH_TO_WATCH = 4000
"""Held-out judgments from which their loss is steady enough to stop a fit."""

_PYRO = threading.RLock()


class Fit(NamedTuple):
    """Every stimulus's posterior, and the loss of each held-out judgment under it."""

    posterior: Posterior
    losses: NDArray[np.float64]
    steps: int
    widening: float


def fit_posterior(
    training: Judgments,
    heldout: Judgments,
    dimensions: int,
    basis: Floats | None,
    start: Posterior | None,
    rng: np.random.Generator,
    *,
    widen: bool = True,
) -> Fit:
    """Fit from `start`, or from scratch. Call it inside `reproducible()`."""
    # Stimuli without judgments have a closed form, and would only slow the learning of the prior.
    blocks, _, judged = make_blocks(training, rng)
    count = int(judged.sum())
    judged_basis = basis if basis is None or judged.all() else basis[judged]
    feature_scale = predictive_scale(judged_basis, blocks)
    if start is None:
        start = cold_start(blocks, count, dimensions, judged_basis, feature_scale, rng)
    else:
        start = start.rows(judged) if feature_scale else reopen(start.rows(judged), blocks, rng)
    least_scale = 0.0 if feature_scale else _detectable_scale(blocks, count)
    program = Program(start, judged_basis, int(blocks.session.max()), least_scale, rng)

    def heldout_loss() -> float:
        now = program.posterior(judged, basis)
        losses = predictive_losses(
            now.mean[None], now.sd[None], heldout, draws=16, seed=0, spread=now.sensitivity_spread
        )
        return float(np.average(losses, weights=heldout.weight))

    steps = train(program, blocks, heldout_loss if len(heldout) >= _ENOUGH_TO_WATCH else None)
    fitted, factor = program.posterior(judged, basis), 1.0
    if widen:
        factor = widening(fitted.rows(judged), judged_basis, blocks, program.sensitivities(), rng)
        fitted = replace(fitted, sd=np.where(judged[:, None], factor * fitted.sd, fitted.sd))
    draws = 64 if len(heldout) >= _ENOUGH_TO_WATCH else 256
    losses = predictive_losses(
        fitted.mean[None],
        fitted.sd[None],
        heldout,
        draws=draws,
        seed=0,
        spread=fitted.sensitivity_spread,
    )
    return Fit(fitted, losses, steps, factor)


def _detectable_scale(blocks: Blocks, count: int) -> float:
    """The prior scale below which these judgments could not tell an embedding from none.

    There the bound prefers a collapse to a point, which would claim that all stimuli are alike.
    """
    shown, ranked = blocks.shape.T
    information = ranked * (1 - 1 / shown) @ blocks.weight.sum(axis=1) / count
    return min(TYPICAL_SCALE, 0.24 / math.sqrt(information))


@contextmanager
def reproducible() -> Iterator[None]:
    """One fit at a time in a process, since Pyro's handlers are global, and BLAS and torch on one
    thread, since their sums depend on how the work is split."""
    with _PYRO, _blas().limit(limits=1), pyro.validation_enabled(False), torch.enable_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
