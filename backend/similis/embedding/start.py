"""Where a fit begins: from the graph of choices and the features, or from an earlier member."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from similis.embedding.blocks import Blocks
from similis.embedding.model import Model
from similis.embedding.posterior import TYPICAL_SCALE, Posterior
from similis.embedding.prior import regress, rotation
from similis.judgments.arrays import index_in

Floats = NDArray[np.float32]

_FIRST_SIZE, _FIRST_SD = 0.1, 0.03
_EVEN_BLEND = 8
"""The judgments a stimulus at which the graph and the features count equally in the start."""
_USED_VARIANCE = 2.5
"""How many times their own variance the means must vary by, along a dimension that is in use."""
_SHIFT = np.float32(0.4)
"""Added to the eigenvalues, so that large negative ones do not outgrow the positive."""


def cold_start(
    blocks: Blocks,
    count: int,
    dimensions: int,
    basis: Floats | None,
    feature_scale: float | None,
    rng: np.random.Generator,
) -> Posterior:
    """Spectral positions, blended with predictive features as far as judgments are scarce."""
    mean = _FIRST_SIZE * spectral_positions(blocks, count, dimensions, rng)
    sd, scale = np.full_like(mean, _FIRST_SD), np.full(dimensions, TYPICAL_SCALE, np.float32)
    if basis is None:
        return Posterior(mean, sd, scale)
    if not feature_scale:
        return Posterior(mean, sd, scale, feature_gain=1.0)
    leading = feature_scale * basis[:, :dimensions]
    judgments = float(blocks.weight.sum()) / count
    trust = judgments / (judgments + _EVEN_BLEND)
    mean = trust * mean + (1 - trust) * leading @ rotation(leading, mean)
    return Posterior(mean, sd, scale * 0.4 * (1 + trust), feature_gain=1.0)


def warm_start(
    previous: Model, member: int, stimuli: Sequence[str], basis: Floats | None
) -> Posterior:
    """An earlier member, with added stimuli where their features put them, or at the origin."""
    record, rows = previous.records[member], index_in(stimuli, previous.stimuli)
    known, scale = rows >= 0, np.array(record.prior_scale, dtype=np.float32)
    own = member, rows, slice(len(scale))
    mean = np.where(known[:, None], previous.mean[own], np.float32(0))
    sd = np.where(known[:, None], previous.sd[own] / record.widening, scale)
    start = Posterior(
        mean,
        sd,
        scale,
        record.feature_gain,
        record.sensitivity_spread,
        tuple(record.clustering),
    )
    if basis is not None and record.feature_gain and not known.all():
        mean[~known] = basis[~known] @ regress(start.rows(known), basis[known]).loading
    return start


def reopen(start: Posterior, blocks: Blocks, rng: np.random.Generator) -> Posterior:
    """Give each dimension that went unused a new start, from what the others leave of the graph.

    An unused dimension is a saddle of the bound, which more judgments alone would not move it off.
    """
    unused = start.mean.var(axis=0) < _USED_VARIANCE * (start.sd**2).mean(axis=0)
    if not unused.any():
        return start
    spectral = spectral_positions(blocks, len(start.mean), len(unused), rng)
    used = start.mean[:, ~unused]
    spectral -= used @ np.linalg.lstsq(used, spectral)[0]
    directions = np.linalg.svd(spectral, full_matrices=False).U[:, : unused.sum()]
    mean, sd, scale = start.mean.copy(), start.sd.copy(), start.prior_scale.copy()
    axes = np.flatnonzero(unused)[: directions.shape[1]]
    mean[:, axes] = _FIRST_SIZE * len(mean) ** 0.5 * directions
    sd[:, unused], scale[unused] = _FIRST_SD, TYPICAL_SCALE
    return replace(start, mean=mean, sd=sd, prior_scale=scale)


def spectral_positions(
    blocks: Blocks, count: int, dimensions: int, rng: np.random.Generator
) -> Floats:
    """The choice graph's leading eigenvectors (n, d), with a root mean square of about 1.

    Subspace iteration has a fixed cost and copes with a graph in pieces, unlike Lanczos.
    """
    graph = _choice_graph(blocks, count)
    degree: Floats = graph.sum(axis=1)
    # The extra degree stops a few barely connected stimuli from taking over an eigenvector.
    scale = (1 / np.sqrt(degree + 0.2 * degree.mean())).astype(np.float32)[:, None]
    trivial = degree[:, None] * scale
    trivial /= np.linalg.norm(trivial)

    def step(vectors: Floats) -> Floats:
        moved = scale * (graph @ (scale * vectors)) + _SHIFT * vectors
        return np.asarray(moved - trivial @ (trivial.T @ moved))

    basis = rng.standard_normal((count, min(dimensions + 4, count)), dtype=np.float32)
    for _ in range(4):
        for _ in range(5):
            basis = step(basis)
        basis = np.linalg.qr(basis).Q
    values, turn = np.linalg.eigh(basis.T @ step(basis))
    leading = (scale * (basis @ turn) * (values - _SHIFT).clip(0.01))[:, ::-1][:, :dimensions]
    positions = 0.1 * rng.standard_normal((count, dimensions), dtype=np.float32)
    positions[:, : leading.shape[1]] += leading / np.sqrt((leading**2).mean())
    return positions


def _choice_graph(blocks: Blocks, count: int) -> "sparse.csr_array[np.float32]":
    """Joins each query to the references chosen for it, both ways."""
    block, place = np.nonzero(np.arange(blocks.shape[:, 1].max()) < blocks.shape[:, 1:])
    shown = blocks.shape[block, 0]
    # A choice says more about nearness the more references it beat.
    strength = ((shown - place - 1) / shown).astype(np.float32)[:, None] * blocks.weight[block]
    ends = blocks.items[block, 0].ravel(), blocks.items[block, place + 1].ravel()
    graph = sparse.csr_array((strength.ravel() / strength.max(), ends), shape=(count, count))
    return sparse.csr_array(graph + graph.T)
