"""Which stimuli have the highest expected similarity to a query. NumPy only.

The mean squared distance from a query is that between the means plus the other's variance. Each
member's nearest by that measure make a shortlist, so that nothing is n x n.
"""

import numpy as np

from similis.embedding.model import Model
from similis.embedding.pairs import Indexes, expected_similarity


def shortlist_length(model: Model, count: int) -> int:
    """How many candidates a member puts forward for `count` neighbours."""
    return min(2 * count + 12, len(model.stimuli))


def nearest_to(model: Model, query: int, count: int, seed: int = 0) -> Indexes:
    """The neighbours of one stimulus, best first. For many, `neighbours` is faster."""
    length = shortlist_length(model, count)
    candidates = [
        np.argpartition(((mean - mean[query]) ** 2 + sd**2).sum(axis=1), length - 1)[:length]
        for mean, sd in zip(model.mean, model.sd, strict=True)
    ]
    count = min(count, len(model.stimuli) - 1)
    return most_similar(model, np.array([query]), np.hstack(candidates)[None], count, seed).ravel()


def most_similar(
    model: Model, queries: Indexes, candidates: Indexes, count: int, seed: int
) -> Indexes:
    """The best `count` of each row of candidates, which may repeat or hold the query."""
    candidates = np.sort(candidates, axis=1)
    fresh = (np.diff(candidates, axis=1, prepend=-1) != 0) & (candidates != queries[:, None])
    similarity = np.full(candidates.shape, -1, dtype=np.float32)
    first = queries[fresh.nonzero()[0]]
    similarity[fresh] = expected_similarity(model, first, candidates[fresh], seed).mean(axis=0)
    order = np.argsort(-similarity, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(candidates, order, axis=1)
