"""Fits one variational embedding."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import pyro
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from similis.embedding.blocks import make_blocks
from similis.embedding.knobs import K
from similis.embedding.posterior import Posterior
from similis.embedding.program import Program
from similis.embedding.start import cold_start
from similis.embedding.training import train
from similis.judgments.arrays import Judgments

_PYRO = threading.RLock()


def fit_posterior(
    judgments: Judgments,
    dimensions: int,
    basis: NDArray[np.float32] | None,
    start: Posterior | None,
    rng: np.random.Generator,
) -> tuple[Posterior, int]:
    """Fit from `start`, or from scratch. Gives every stimulus's posterior and the steps taken."""
    blocks, _ = make_blocks(judgments, rng)
    # Stimuli that no judgment names have a closed form, and would only slow the prior's learning.
    judged = np.zeros(len(judgments.stimuli) + 1, dtype=bool)
    judged[judgments.query] = judged[judgments.references] = True
    judged = judged[:-1]
    if not judged.all():
        blocks = blocks._replace(items=(judged.cumsum(dtype=np.int32) - 1).clip(0)[blocks.items])
    judged_basis = basis if basis is None or judged.all() else basis[judged]
    if start is None:
        start = cold_start(blocks, int(judged.sum()), dimensions, judged_basis, rng)
    else:
        start = start.rows(judged)
    program = Program(start, judged_basis, int(blocks.session.max()), rng)
    steps = train(program, blocks)
    K["program"] = program
    return program.posterior(judged, basis), steps


@contextmanager
def reproducible() -> Iterator[None]:
    """One fit at a time in a process, since Pyro's handlers are global, and BLAS and torch on one
    thread, since their sums depend on how the work is split."""
    with _PYRO, _libraries().limit(limits=1), pyro.validation_enabled(False):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
