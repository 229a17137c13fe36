"""Where a fit begins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from similis.embedding.blocks import Blocks
from similis.embedding.knobs import K
from similis.embedding.likelihood import log_likelihood
from similis.embedding.posterior import Posterior

Floats = NDArray[np.float32]


def choice_graph(blocks: Blocks, count: int) -> sparse.csr_array:
    """The symmetric sparse graph that joins each query to the references chosen for it."""
    block, place = np.nonzero(np.arange(blocks.shape[:, 1].max()) < blocks.shape[:, 1:])
    shown = blocks.shape[block, 0]
    # A choice says more about nearness the more references it beat.
    strength = ((shown - place - 1) / shown).astype(np.float32)[:, None] * blocks.weight[block]
    ends = blocks.items[block, 0].ravel(), blocks.items[block, place + 1].ravel()
    graph = sparse.csr_array((strength.ravel(), ends), shape=(count, count))
    return (graph + graph.T).tocsr()


def spectral_start(blocks: Blocks, count: int, dimensions: int, rng: np.random.Generator) -> Floats:
    """The graph's leading eigenvectors (n, d), with a root mean square of about 1.

    Subspace iteration has a fixed cost and copes with a graph in pieces, unlike Lanczos.
    """
    graph = choice_graph(blocks, count)
    degree = graph.sum(axis=1)
    # The extra degree stops a few barely connected stimuli from taking over an eigenvector.
    scale = (1 / np.sqrt(degree + 0.2 * degree.mean())).astype(np.float32)[:, None]
    trivial = degree[:, None] * scale
    trivial /= np.linalg.norm(trivial)

    def step(vectors: Floats) -> Floats:
        moved: Floats = scale * (graph @ (scale * vectors)) + np.float32(0.4) * vectors
        return moved - trivial @ (trivial.T @ moved)

    basis = rng.standard_normal((count, min(dimensions + 4, count)), dtype=np.float32)
    for _ in range(int(K.get("power", 4))):
        for _ in range(5):
            basis = step(basis)
        basis = np.linalg.qr(basis).Q
    values, rotation = np.linalg.eigh(basis.T @ step(basis))
    leading = (scale * (basis @ rotation) * (values - 0.4).clip(0.01) ** K.get("eig", 1))[:, ::-1][
        :, :dimensions
    ]
    start = 0.1 * rng.standard_normal((count, dimensions), dtype=np.float32)
    start[:, : leading.shape[1]] += leading / np.sqrt((leading**2).mean())
    return start


def cold_start(
    blocks: Blocks, count: int, dimensions: int, basis: Floats | None, rng: np.random.Generator
) -> Posterior:
    """Spectral positions, blended with the features as far as judgments are scarce."""
    mean = K.get("init", 0.1) * spectral_start(blocks, count, dimensions, rng)
    sd, scale = np.full_like(mean, K.get("sd0", 0.03)), np.full(dimensions, 0.12, np.float32)
    if basis is None:
        return Posterior(mean, sd, scale)
    leading = _predictive_components(blocks, basis[:, :dimensions])
    if leading is None:
        return Posterior(mean, sd, scale, feature_gain=K.get("g_low", 0.1))
    judgments = float(blocks.weight.sum()) / count
    trust = judgments / (judgments + K.get("half", 8))
    mean = trust * mean + (1 - trust) * leading @ _rotation(leading, mean)
    return Posterior(mean, sd, scale * (1 + trust) / 2, feature_gain=K.get("g0", 1.0))


def _predictive_components(blocks: Blocks, leading: Floats) -> Floats | None:
    """The components at the scale that best predicts the judgments; None if hardly above chance."""
    sensitivity = np.ones(blocks.session.max() + 1, dtype=np.float32)
    scales = [0.0, 0.1, 0.2, 0.4, 0.8]
    fits = [log_likelihood(scale * leading, sensitivity, blocks)[0] for scale in scales]
    best = int(np.argmax(fits))
    return scales[best] * leading if fits[best] > 0.99 * fits[0] + 2 else None


def _rotation(source: Floats, target: Floats) -> Floats:
    """The orthogonal map that brings `source` nearest to `target`."""
    left, _, right = np.linalg.svd(source.T @ target, full_matrices=False)
    rotation: Floats = left @ right
    return rotation


class Regression(NamedTuple):
    anchor: Floats
    anchor_weight: float
    loading: Floats
    loading_sd: Floats


def regress(start: Posterior, basis: Floats) -> Regression:
    """Recover the feature prior's parameters from positions, by ridge regression."""
    dimensions = start.mean.shape[1]
    anchor = np.zeros((basis.shape[1], dimensions), dtype=np.float32)
    anchor[:dimensions] = _rotation(basis[:, :dimensions], start.mean)
    along = basis @ anchor
    weight = float((along * start.mean).sum() / max((along**2).sum(), 1e-12)) * min(
        start.feature_gain * 2, 1
    )
    precision = basis.T @ basis + np.eye(basis.shape[1], dtype=np.float32) / start.feature_gain**2
    loading = weight * anchor + np.linalg.solve(precision, basis.T @ (start.mean - weight * along))
    return Regression(
        anchor, weight, loading, start.prior_scale / np.sqrt(precision.diagonal())[:, None]
    )
