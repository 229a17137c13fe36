"""Fits one variational embedding."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import pyro
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from similis.embedding.blocks import make_blocks
from similis.embedding.knobs import K
from similis.embedding.program import Program, Start
from similis.embedding.start import spectral_start
from similis.embedding.training import train
from similis.judgments.arrays import Judgments

_PYRO = threading.RLock()


def fit_posterior(
    judgments: Judgments,
    dimensions: int,
    basis: NDArray[np.float32] | None,
    start: Start | None,
    rng: np.random.Generator,
) -> tuple[Start, int]:
    blocks, _ = make_blocks(judgments, rng)
    count = len(judgments.stimuli)
    if start is None:
        mean = 0.1 * spectral_start(blocks, count, dimensions, rng)
        start = Start(mean, np.full_like(mean, 0.03), np.full(dimensions, 0.12, np.float32))
    start = replace(start, feature_scale=start.feature_scale or 2.0)
    program = Program(start, basis, int(blocks.session.max()), rng)
    steps = train(program, blocks)
    return program.posterior(), steps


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
