"""The images that a large study converges on first. NumPy only."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from similis.features.table import Features


def starter_set(
    labels: Mapping[str, str], features: Features | None = None, seed: int = 0, at_least: int = 20
) -> list[str]:
    """One representative stimulus for each label, in the order of `labels` (name to label).

    The representative is the one most like the rest of its label, by the cosine of `features`, or
    else a random one. Where labels are few, each gives more until there are `at_least`.
    """
    names = list(labels)
    groups = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(names)):
        groups[labels[names[index]]].append(index)
    rows = features.rows_of(names) if features else None
    rank = np.empty(len(names), dtype=int)
    for group in map(np.array, groups.values()):
        if features and rows is not None:
            group = group[np.argsort(-_typicality(features, rows[group]), kind="stable")]
        rank[group] = np.arange(len(group))
    depth = np.sort(rank)[:at_least].max(initial=0)
    return [names[index] for index in np.flatnonzero(rank <= depth)]


def _typicality(features: Features, rows: NDArray[np.int32]) -> NDArray[np.float64]:
    """The summed cosine to the others in `rows`, by the first block, which is a network's output.
    It is lowest for a stimulus that has no features."""
    values = features.values[rows[rows >= 0], : features.blocks[0][1]]
    units = values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12)
    typicality = np.full(len(rows), -np.inf)
    typicality[rows >= 0] = units @ units.sum(axis=0)
    return typicality
