"""Fits one variational embedding."""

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

from similis.embedding.blocks import make_blocks
from similis.embedding.posterior import Posterior
from similis.embedding.program import Program
from similis.embedding.relevance import feature_scale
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
    resumed: bool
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
    judged_basis = None if basis is None else basis[judged]
    scale = None if judged_basis is None else feature_scale(judged_basis, blocks)
    if scale is None:
        basis = judged_basis = None
    # An earlier fit's prior scale means something else if only one of the two uses features.
    resumed = start is not None and (start.feature_gain > 0) == (basis is not None)
    if start is None or not resumed:
        start = cold_start(blocks, int(judged.sum()), dimensions, judged_basis, scale, rng)
    elif basis is None:
        start = reopen(start.rows(judged), blocks, rng)
    else:
        start = start.rows(judged)
    program = Program(start, blocks, judged_basis, rng)

    def losses(fitted: Posterior, draws: int) -> NDArray[np.float64]:
        mean, sd, spread = fitted.mean[None], fitted.sd[None], fitted.sensitivity_spread
        return predictive_losses(mean, sd, heldout, draws=draws, seed=0, spread=spread)

    def heldout_loss() -> float:
        now = program.posterior(judged, basis)
        return float(np.average(losses(now, draws=16), weights=heldout.weight))

    plenty = len(heldout) >= _ENOUGH_TO_WATCH
    steps = train(program, blocks, heldout_loss if plenty else None)
    fitted, factor = program.posterior(judged, basis), 1.0
    if widen:
        factor = widening(fitted.rows(judged), judged_basis, blocks, program.sensitivities(), rng)
        fitted = replace(fitted, sd=np.where(judged[:, None], factor * fitted.sd, fitted.sd))
    return Fit(fitted, losses(fitted, draws=64 if plenty else 256), resumed, steps, factor)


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
