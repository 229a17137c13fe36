"""Where a fit begins."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from similis.embedding.blocks import Blocks
from similis.embedding.knobs import K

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
    leading = (scale * (basis @ rotation) * (values - 0.4).clip(0.01) ** K.get("eig", 1))[:, ::-1][:, :dimensions]
    start = 0.1 * rng.standard_normal((count, dimensions), dtype=np.float32)
    start[:, : leading.shape[1]] += leading / np.sqrt((leading**2).mean())
    return start
