"""Maximises a member's evidence lower bound, and stops by itself."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyro import poutine
from pyro.infer import TraceMeanField_ELBO

from similis.embedding.adam import Adam
from similis.embedding.blocks import Blocks
from similis.embedding.program import Program
from similis.errors import SimilisError

Floats = NDArray[np.float32]

_WINDOW = 16
"""Steps between checks: whole passes over the batches, and whole opposite pairs of noise."""
_TOLERANCE = 1e-3
"""Nats a judgment that a window must gain."""
_WARM_UP_STEPS = 4
_MOST_STEPS = 3200
_BLOCKS_A_BATCH, _MOST_BATCHES = 96, 4
_WILDEST_LOG_SCALE = 20
_LOG_SD_PACE = 0.1
_FIXED_PACES = {
    "log_scale": 0.05,
    "log_gain": 0.05,
    "log_spread": 0.05,
    "anchor_weight": 0.02,
    "clustering_logit": 0.15,
}


def train(program: Program, blocks: Blocks, heldout_loss: Callable[[], float] | None) -> int:
    """Optimise the program's parameters in place, and return the number of steps taken.

    The rate stays level until the bound, or `heldout_loss` if given, stops improving, and then
    falls to zero, which averages out the noise of the draws.
    """
    count = _MOST_BATCHES
    while count > 1 and len(blocks.items) < count * _BLOCKS_A_BATCH:
        count //= 2
    batches = itertools.cycle([blocks.part(index, count) for index in range(count)])
    elbo: Any = _ClosedFormELBO()  # type: ignore[no-untyped-call]
    adam, total_weight = Adam(program.parameters), float(blocks.weight.sum())
    fixed = {
        name: np.full_like(array, _FIXED_PACES.get(name, _LOG_SD_PACE))
        for name, array in program.arrays.items()
    }

    def step(rate: float) -> float:
        loss = elbo.differentiable_loss(program.model, program.guide, next(batches), count)
        loss.backward()
        adam.step(rate, fixed | _paces(program.arrays))
        value, log_scale = float(loss.detach()), np.abs(program.arrays["log_scale"]).max()
        if not (math.isfinite(value) and log_scale < _WILDEST_LOG_SCALE):
            raise SimilisError("The fit diverged. Check the weights for extreme values.")
        return value / total_weight

    steps, last_loss, last_heldout = 0, math.inf, math.inf
    while steps < _MOST_STEPS:
        rates = [min((steps + i + 1) / _WARM_UP_STEPS, 1) for i in range(_WINDOW)]
        loss = sum(map(step, rates)) / _WINDOW
        steps += _WINDOW
        heldout = heldout_loss() if heldout_loss else 0.0
        if loss > last_loss - _TOLERANCE or heldout > last_heldout:
            break
        last_loss, last_heldout = loss, heldout
    cooling = max(2 * _WINDOW, steps // 2)
    for remaining in range(cooling, 0, -1):
        step(remaining / cooling)
    return steps + cooling


def _paces(arrays: dict[str, Floats]) -> dict[str, NDArray[Any]]:
    """How far a step moves each mean: in units of its own uncertainty, so that one schedule suits
    ten judgments and ten million."""
    # The geometric mean with the prior scale lets a well-measured stimulus still travel.
    paces = {"position": 0.2 * np.exp((arrays["position_log_sd"] + arrays["log_scale"]) / 2)}
    for name in arrays.keys() & {"loading", "sensitivity", "centre"}:
        paces[name] = 0.5 * np.exp(arrays[f"{name}_log_sd"])
    return paces


class _ClosedFormELBO(TraceMeanField_ELBO):
    """Skips the latent sites' log densities, which Pyro computes although their KL is exact."""

    def _get_trace(self, model: Any, guide: Any, args: Any, kwargs: Any) -> Any:
        guide_trace = poutine.trace(guide).get_trace(*args)
        model_trace = poutine.trace(poutine.replay(model, trace=guide_trace)).get_trace(*args)
        model_trace.compute_log_prob(lambda name, site: site["is_observed"])
        return model_trace, guide_trace
