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


def train(program: Program, blocks: Blocks, heldout_loss: Callable[[], float] | None) -> int:
    """Optimise the program's parameters in place, and return the number of steps taken.

    The rate stays level until the bound, or `heldout_loss` if given, stops improving, and then
    falls to zero, which averages out the noise of the draws.
    """
    count = max(
        (c for c in (2, _MOST_BATCHES) if len(blocks.items) >= c * _BLOCKS_A_BATCH), default=1
    )
    batches = itertools.cycle([blocks.part(index, count) for index in range(count)])
    elbo: Any = _ClosedFormELBO()  # type: ignore[no-untyped-call]
    adam, total_weight = Adam(program.parameters), float(blocks.weight.sum())

    def step(rate: float) -> float:
        loss = elbo.differentiable_loss(program.model, program.guide, next(batches), count)
        if not math.isfinite(value := float(loss.detach())):
            raise SimilisError("The fit diverged. Check the weights for extreme values.")
        loss.backward()
        adam.step(rate, _paces(program.arrays))
        return value / total_weight

    steps, before = 0, np.full(2, math.inf)
    while steps < _MOST_STEPS:
        bound = (
            sum(step(min((steps + i + 1) / _WARM_UP_STEPS, 1)) for i in range(_WINDOW)) / _WINDOW
        )
        steps += _WINDOW
        # Without a held-out loss, a stand-in that always improves leaves the bound to decide.
        losses = np.array([bound, heldout_loss() if heldout_loss else -steps])
        if (before - losses < (_TOLERANCE, 0)).any() and steps >= 0:
            break
        before = losses
    cooling = max(int(2 * _WINDOW), steps // 2)
    for remaining in range(cooling, 0, -1):
        step(remaining / cooling)
    return steps + cooling


def _paces(arrays: dict[str, Floats]) -> dict[str, Floats]:
    """How far a step moves each entry. A mean moves in units of its own uncertainty, so that one
    schedule suits ten judgments and ten million."""
    paces = {}
    for name, array in arrays.items():
        log_sd = arrays.get(f"{name}_log_sd")
        if log_sd is None:
            pace = (
                0.15
                if name == "log_odds_between"
                else 0.1
                if name.endswith("_log_sd")
                else 0.05
                if name.startswith("log_")
                else 0.02
            )
            paces[name] = np.full_like(array, pace)
        elif name == "position":
            # The geometric mean with the prior scale lets a well-measured stimulus still travel.
            paces[name] = 0.2 * np.exp((log_sd + arrays["log_scale"]) / 2)
        else:
            paces[name] = 0.5 * np.exp(log_sd)
    return paces


class _ClosedFormELBO(TraceMeanField_ELBO):
    """Skips the latent sites' log densities, which Pyro computes although their KL is exact."""

    def _get_trace(self, model: Any, guide: Any, args: Any, kwargs: Any) -> Any:
        guide_trace = poutine.trace(guide).get_trace(*args)
        model_trace = poutine.trace(poutine.replay(model, trace=guide_trace)).get_trace(*args)
        model_trace.compute_log_prob(lambda name, site: site["is_observed"])
        return model_trace, guide_trace
