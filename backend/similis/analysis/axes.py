"""The dimensions that an ensemble's members share. NumPy only."""

from typing import NamedTuple

import numpy as np

from similis.array_types import Doubles, Mask
from similis.embedding.definition.spaces import SPARSE
from similis.embedding.model import Model

REPRODUCIBLE = 0.8
"""The correlation from which two members' dimensions count as the same one."""

_NEGLIGIBLE = 1e-3
"""The share of a member's variance below which an axis of the Euclidean space is left out."""


class Axes(NamedTuple):
    """`values` (n, D), and each dimension's `reproducibility` (D,), or NaN with one member."""

    values: Doubles
    reproducibility: Doubles
    space: str

    @property
    def reproducible(self) -> Mask:
        """(D,)."""
        return self.reproducibility >= REPRODUCIBLE

    def shares(self) -> Doubles:
        """Each dimension's share of the values' sum of squares."""
        strength = np.square(self.values).sum(axis=0)
        return np.asarray(strength / strength.sum())

    def contributions(self, first: int, second: int) -> Doubles:
        """Each dimension's term in two stimuli's dot product, or in their squared distance."""
        one, other = self.values[first], self.values[second]
        return np.asarray(one * other if self.space == SPARSE else np.square(one - other))


def shared_axes(model: Model) -> Axes:
    """Match the members' dimensions by their correlations over the stimuli, and average them.

    One that only some members have is scaled down, so that sums over the dimensions, of products
    or squared differences, come close to the members' average.
    """
    own = [_own_axes(mean.astype(float), model.space) for mean in model.mean]
    columns = np.hstack(own)
    if not columns.size:
        return Axes(columns, np.empty(0), model.space)
    owner = np.repeat(np.arange(model.members), [each.shape[1] for each in own])
    signed = np.atleast_2d(np.corrcoef(columns.T))
    alike = signed if model.space == SPARSE else np.abs(signed)
    best = np.array([alike[:, owner == k].max(axis=1, initial=0) for k in range(model.members)])
    scores = (best.sum(axis=0) - 1) / (model.members - 1 or np.nan)

    free, values, found = np.ones(len(owner), dtype=bool), [], []
    for anchor in np.argsort(-scores, kind="stable"):
        if not free[anchor]:
            continue
        offered = np.where(free, alike[anchor], -1)
        matches = (np.where(owner == k, offered, -1).argmax() for k in range(model.members))
        group = [each for each in dict.fromkeys(matches) if offered[each] >= REPRODUCIBLE]
        # Judged among the free ones, a second copy of a dimension is not reproducible too.
        nearest = [offered[owner == k].max(initial=0) for k in range(model.members)]
        found.append((sum(nearest) - 1) / (model.members - 1 or np.nan))
        free[group] = False
        total = columns[:, group] @ np.sign(signed[anchor, group])
        values.append(total / np.sqrt(len(group) * model.members))
    strength = np.square(values).sum(axis=1)
    order = np.lexsort([-strength, ~(np.array(found) >= REPRODUCIBLE)])
    return Axes(np.transpose(values)[:, order], np.array(found)[order], model.space)


def _own_axes(mean: Doubles, space: str) -> Doubles:
    if space == SPARSE:
        return np.asarray(mean[:, np.ptp(mean, axis=0) > 0])
    variance = (axes := principal_axes(mean)).var(axis=0)
    return np.asarray(axes[:, variance > _NEGLIGIBLE * variance.sum()])


def principal_axes(points: Doubles) -> Doubles:
    """Centred and turned to their principal axes, each with its longer tail above 0."""
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return np.asarray(left * sizes * np.where((left**3).sum(axis=0) < 0, -1, 1))
