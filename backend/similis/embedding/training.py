"""Maximises a member's evidence lower bound, and stops when it no longer rises."""

import itertools
import math
from typing import Any

import numpy as np
from pyro import poutine
from pyro.infer import TraceMeanField_ELBO

from similis.embedding.adam import Adam
from similis.embedding.blocks import Blocks
from similis.embedding.knobs import K
from similis.embedding.program import Program
from similis.errors import SimilisError

_MOST_STEPS = 3000


def train(program: Program, blocks: Blocks) -> int:
    """Optimise the program's parameters in place, and return the number of steps taken."""
    count = (
        1
        << max(min(len(blocks.items) // int(K.get("bs", 96)), int(K.get("mb", 4))), 1).bit_length()
        - 1
    )
    batches = itertools.cycle(
        [Blocks(*(np.ascontiguousarray(a[i::count]) for a in blocks)) for i in range(count)]
    )
    elbo, adam = _ClosedFormELBO(), Adam(program.parameters)

    def step(rate: float) -> float:
        loss = elbo.differentiable_loss(program.model, program.guide, next(batches), count)
        loss.backward()
        adam.step(rate, _paces(program.arrays))
        if not math.isfinite(loss.item()):
            raise SimilisError("The fit diverged. Check the judgments' weights for extreme values.")
        return loss.item()

    window = int(K.get("window", 16))
    tolerance = K.get("tol", 1e-3) * blocks.weight.sum()
    steps, best = 0, math.inf
    while steps < _MOST_STEPS:
        loss = sum(step(min(1, (steps + i + 1) / 4)) for i in range(window)) / window
        steps += window
        if best - loss < tolerance and steps >= K.get("least", 0):
            break
        best = loss
    cooling = int(max(K.get("cool", 32), steps * K.get("coolf", 0.5)))
    for remaining in range(cooling, 0, -1):
        loss = step(remaining / cooling)
    return steps + cooling


def _paces(arrays: dict[str, Any]) -> dict[str, Any]:
    """How far a step moves each entry: a mean in units of its own uncertainty, so that one
    schedule suits ten judgments and ten million."""
    paces = {}
    for name, array in arrays.items():
        log_sd = arrays.get(f"{name}_log_sd")
        if name == "position":
            # The geometric mean with the prior scale lets a well-measured stimulus still travel.
            paces[name] = K.get("pace", 0.3) * np.exp((log_sd + arrays["log_scale"]) / 2)
        elif log_sd is not None:
            paces[name] = K.get("pace_" + name, 0.5) * np.exp(log_sd)
        else:
            paces[name] = np.full_like(
                array,
                K.get("pace_sd", 0.1)
                if name.endswith("_log_sd")
                else K.get("pace_" + name, 0.02 if name == "anchor_weight" else 0.05),
            )
    return paces


class _ClosedFormELBO(TraceMeanField_ELBO):
    """Skips the latent sites' log densities, which Pyro computes although their KL is exact."""

    def _get_trace(self, model: Any, guide: Any, args: Any, kwargs: Any) -> Any:
        guide_trace = poutine.trace(guide).get_trace(*args)
        model_trace = poutine.trace(poutine.replay(model, trace=guide_trace)).get_trace(*args)
        model_trace.compute_log_prob(lambda name, site: site["is_observed"])
        return model_trace, guide_trace
