"""What the posterior says about pairs of stimuli. NumPy only."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from similis.embedding.kernel import similarity_at
from similis.embedding.model import Model

Floats = NDArray[np.float32]
Indexes = NDArray[np.integer[Any]]

_DRAWS_FOR_MEANS, _DRAWS_FOR_INTERVALS = 96, 384
_VALUES_A_CHUNK = 1 << 17
"""Small enough for the processor's cache."""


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
    chunks = _distance_draws(model, first, second, _DRAWS_FOR_MEANS, seed)
    return np.hstack([similarity_at(draws).mean(axis=2) for draws in chunks])


def summarise_pairs(
    model: Model, first: Indexes, second: Indexes, level: float = 0.9, seed: int = 0
) -> PairSummary:
    """Means and central intervals of mass `level` under the equal mixture of the members."""
    parts = []
    for draws in _distance_draws(model, first, second, _DRAWS_FOR_INTERVALS, seed):
        pooled = np.sort(np.hstack(list(draws)), axis=1)
        tail = int(pooled.shape[1] * (1 - level) / 2)
        parts.append(np.stack([pooled.mean(axis=1), pooled[:, tail], pooled[:, -1 - tail]]))
    mean, near, far = np.hstack(parts)
    similarity = expected_similarity(model, first, second, seed).mean(axis=0)
    return PairSummary(similarity, similarity_at(far), similarity_at(near), mean, near, far)


def normal_quantiles(count: int) -> NDArray[np.float64]:
    """The middles of `count` equally likely slices of the standard normal, in rising order."""
    return np.array([NormalDist().inv_cdf((step + 0.5) / count) for step in range(count)])


def _distance_draws(
    model: Model, first: Indexes, second: Indexes, draws: int, seed: int
) -> Iterator[Floats]:
    """Posterior draws of the pairs' distances, in chunks (members, pairs, draws)."""
    noise = _shared_noise(model.dimensions, draws, seed)
    powers = np.vstack([np.ones_like(noise[:1]), 2 * noise, noise**2])
    step = max(_VALUES_A_CHUNK // (model.members * noise.shape[1]), 1)
    low, high = np.minimum(first, second), np.maximum(first, second)
    for start in range(0, max(len(low), 1), step):
        one, other = low[start : start + step], high[start : start + step]
        gap = model.mean[:, one] - model.mean[:, other]
        variance = (model.sd[:, one] ** 2 + model.sd[:, other] ** 2) * (one != other)[:, None]
        # Multiplying out |gap + sd x noise|^2 leaves one matrix product.
        terms = [(gap**2).sum(axis=2, keepdims=True), gap * np.sqrt(variance), variance]
        squares = np.concatenate(terms, axis=2) @ powers
        yield np.sqrt(np.abs(squares, out=squares), out=squares)


def _shared_noise(dimensions: int, draws: int, seed: int) -> Floats:
    """(d, draws) normals that all pairs share, so that sampling error hardly reorders them.

    They come in opposite pairs, spread evenly along each axis, and no two axes are correlated.
    """
    rng, half = np.random.default_rng(seed), max(draws // 2, 2 * dimensions)
    sizes = np.broadcast_to(normal_quantiles(2 * half)[half:], (dimensions, half))
    signed = rng.permuted(sizes, axis=1) * rng.choice([-1, 1], sizes.shape)
    left, _, right = np.linalg.svd(signed, full_matrices=False)
    white = left @ right * np.sqrt(half)
    return np.hstack([white, -white], dtype=np.float32)
