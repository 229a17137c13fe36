"""What the posterior says about pairs of stimuli."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from similis.embedding.choice import FAST_MATH, similarity
from similis.embedding.model import Model
from similis.embedding.threads import thread_map

Floats = NDArray[np.float32]
Indexes = NDArray[np.integer[Any]]

_DRAWS = 256
_PAIRS_A_TASK = 1024


class PairSummary(NamedTuple):
    """Posterior means and the ends of credible intervals, each (P,)."""

    similarity: Floats
    similarity_low: Floats
    similarity_high: Floats
    distance: Floats
    distance_low: Floats
    distance_high: Floats


def expected_similarity(model: Model, first: Indexes, second: Indexes, seed: int = 0) -> Floats:
    """Each member's posterior mean similarity of the P pairs of indexes: (members, P)."""
    noise = _shared_noise(model, seed)

    def run(start: int) -> Floats:
        part = slice(start, start + _PAIRS_A_TASK)
        means: Floats = _similarity_means(_distance_draws(model, first[part], second[part], noise))
        return means

    return np.hstack(thread_map(run, range(0, max(len(first), 1), _PAIRS_A_TASK)))


def summarise_pairs(
    model: Model, first: Indexes, second: Indexes, level: float = 0.9, seed: int = 0
) -> PairSummary:
    """Means and central intervals of mass `level` under the equal mixture of the members."""
    noise = _shared_noise(model, seed)

    def run(start: int) -> Floats:
        part = slice(start, start + _PAIRS_A_TASK)
        draws = _distance_draws(model, first[part], second[part], noise)
        pooled = np.sort(np.hstack(list(draws)), axis=1)
        tail = int(pooled.shape[1] * (1 - level) / 2)
        ends = pooled[:, -1 - tail], pooled[:, tail]
        far, near = (_similarity_means(np.ascontiguousarray(end[None, :, None]))[0] for end in ends)
        means = _similarity_means(draws).mean(axis=0), pooled.mean(axis=1)
        return np.stack([means[0], far, near, means[1], *reversed(ends)])

    return PairSummary(*np.hstack(thread_map(run, range(0, max(len(first), 1), _PAIRS_A_TASK))))


def _shared_noise(model: Model, seed: int) -> Floats:
    """(d, draws) normals that all pairs share, so that sampling error hardly reorders them.

    Each axis takes every quantile once, and no two axes are correlated.
    """
    rng, half = np.random.default_rng(seed), _DRAWS // 2
    quantiles = [NormalDist().inv_cdf(0.5 + (step + 0.5) / _DRAWS) for step in range(half)]
    shape = (model.dimensions, half)
    draws = rng.permuted(np.broadcast_to(quantiles, shape), axis=1) * rng.choice([-1, 1], shape)
    left, _, right = np.linalg.svd(draws, full_matrices=False)
    draws = left @ right * np.sqrt(half)
    return np.hstack([draws, -draws]).astype(np.float32)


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
