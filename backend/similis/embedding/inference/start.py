"""Where a chain begins: the layout of the graph that joins the pairs which people picked."""

import numpy as np
from scipy import sparse

from similis.array_types import Floats
from similis.embedding.inference.blocks import Blocks

_SHIFT = np.float32(0.4)
"""Added to the eigenvalues, so that large negative ones do not outgrow the positive."""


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
    """Joins the stimuli of each picked pair, both ways."""
    block, place = np.nonzero(np.arange(blocks.shape[:, 1].max()) < blocks.shape[:, 1:])
    shown = blocks.shape[block, 0]
    # A choice says more about nearness the more options it beat.
    strength = ((shown - place - 1) / shown).astype(np.float32)[:, None] * blocks.weight[block]
    ends = blocks.pairs[block, place, 0].ravel(), blocks.pairs[block, place, 1].ravel()
    graph = sparse.csr_array((strength.ravel() / strength.max(), ends), shape=(count, count))
    return sparse.csr_array(graph + graph.T)
