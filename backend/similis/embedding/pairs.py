"""What the posterior says about pairs of stimuli."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from similis.embedding.choice import FAST_MATH, similarity
from similis.embedding.model import Model
from similis.embedding.threads import thread_map

Floats = NDArray[np.float32]
Indexes = NDArray[np.integer[Any]]

_DRAWS = 256
_PAIRS_A_TASK = 8192


def expected_similarity(model: Model, first: Indexes, second: Indexes, seed: int = 0) -> Floats:
    """Each member's posterior mean similarity of the P pairs of indexes: (members, P)."""
    noise = _shared_noise(model, seed)

    def run(start: int) -> Floats:
        part = slice(start, start + _PAIRS_A_TASK)
        means: Floats = _similarity_means(_distance_draws(model, first[part], second[part], noise))
        return means

    return np.hstack(thread_map(run, range(0, max(len(first), 1), _PAIRS_A_TASK)))


def _shared_noise(model: Model, seed: int) -> Floats:
    """(d, draws) normals that all pairs share, so that sampling error hardly reorders them."""
    half = np.random.default_rng(seed).standard_normal((model.dimensions, _DRAWS // 2))
    half /= np.sqrt((half**2).mean(axis=1, keepdims=True))
    return np.hstack([half, -half]).astype(np.float32)


def _distance_draws(model: Model, first: Indexes, second: Indexes, noise: Floats) -> Floats:
    """Posterior draws of each pair's distance: (members, P, draws)."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    gap = model.mean[:, low] - model.mean[:, high]
    spread = np.hypot(model.sd[:, low], model.sd[:, high]) * (low != high)[:, None]
    draws: Floats = _norms(np.ascontiguousarray(gap), np.ascontiguousarray(spread), noise)
    return draws


@njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")
def _norms(gap: Floats, spread: Floats, noise: Floats) -> Floats:
    members, pairs, dimensions = gap.shape
    norms = np.zeros((members, pairs, noise.shape[1]), dtype=np.float32)
    for member in range(members):
        for pair in range(pairs):
            row = norms[member, pair]
            for axis in range(dimensions):
                centre, scale = gap[member, pair, axis], spread[member, pair, axis]
                for draw in range(len(row)):
                    value = centre + scale * noise[axis, draw]
                    row[draw] += value * value
            for draw in range(len(row)):
                row[draw] = np.sqrt(row[draw])
    return norms


@njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")
def _similarity_means(distances: Floats) -> Floats:
    members, pairs, draws = distances.shape
    means = np.empty((members, pairs), dtype=np.float32)
    for member in range(members):
        for pair in range(pairs):
            total = np.float32(0)
            for draw in range(draws):
                total += similarity(distances[member, pair, draw])
            means[member, pair] = total / draws
    return means
