"""The dimensions that groups weigh differently, and each group's weights on them."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes

from similis.array_types import Doubles
from similis.embedding.model import Model
from similis.embedding.results.pairs import interval_of
from similis.errors import SimilisError

_SWEEPS, _SETTLED = 30, 1e-3
_LEAST_SHARE = 0.01
_PULL_OF_WIDTH = 0.02
"""Among directions that all groups weigh alike, this picks the principal axes."""


def weights(model: Model, level: float = 0.9) -> pd.DataFrame:
    """A row for each `group` and `dimension` of a model that was fitted by a column.

    `weight` multiplies the group's distances along that dimension, and `sensitivity` multiplies
    all of them. Both are about 1 for a typical group, and have central credible intervals of mass
    `level`. A dimension has a `share` of the variance, and a stimulus at `one_end` and `other_end`.
    """
    if not 0 < level < 1:
        raise SimilisError(f"The level must lie between 0 and 1, such as 0.9, not {level}.")
    views, directions = model.known_views(), weighed_directions(model)
    points, names = _averaged(model, directions), np.array(model.stimuli, dtype=object)
    squares = np.square(np.concatenate(views.weights), dtype=np.float32)
    parts = np.square(np.concatenate(directions[:, None] @ views.axes), dtype=np.float32) + 1e-12
    parts /= parts.sum(axis=2, keepdims=True)
    sensitivity = interval_of(np.concatenate(views.sensitivity).T, level)
    tables = []
    for axis, values in enumerate(points.T):
        draws = np.sqrt(np.einsum("sgk,sk->gs", squares, parts[:, axis]))
        columns = {"group": model.groups, "dimension": axis + 1}
        for name, ends in (("weight", interval_of(draws, level)), ("sensitivity", sensitivity)):
            columns |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
        columns["share"] = values.var() / points.var(axis=0).sum()
        columns |= {"one_end": names[values.argmin()], "other_end": names[values.argmax()]}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def group_positions(model: Model) -> Doubles:
    """(groups, n, k): where each group sees the stimuli, along the dimensions of `weights`."""
    directions = weighed_directions(model)
    return np.stack([_averaged(model.of_group(name), directions) for name in model.groups])


def weighed_directions(model: Model) -> Doubles:
    """(members, k, dimensions): the same k directions in each member's coordinates, widest first.

    Along them the groups' differences come nearest to being mere stretches, as in INDSCAL (Carroll
    & Chang 1970). They span the axes with 1% of the variance or more, and at least two.
    """
    views, variances = model.known_views(), model.mean[0].var(axis=0)
    size = min(max(int((variances >= _LEAST_SHARE * variances.sum()).sum()), 2), model.dimensions)
    turns = [orthogonal_procrustes(model.mean[0], mean)[0][:size] for mean in model.mean]
    metrics = np.zeros((len(model.groups), size * size))
    for turn, own_axes, own_weights in zip(turns, views.axes, views.weights, strict=True):
        for axes, stretch in zip(turn @ own_axes, own_weights, strict=True):
            metrics += stretch @ np.einsum("ik,jk->kij", axes, axes).reshape(-1, size * size)
    metrics = (metrics - metrics.mean(axis=0)) / views.sensitivity[..., 0].size
    # Only the metrics' second moments matter, so a few matrices can stand for thousands.
    condensed = np.reshape(np.linalg.qr(metrics / len(metrics) ** 0.5, mode="r"), (-1, size, size))
    width = model.mean[0, :, :size].T @ model.mean[0, :, :size]
    axes = _joint_axes(np.vstack([condensed, [_PULL_OF_WIDTH * width / np.trace(width)]]))
    directions = axes @ np.array(turns)
    return np.asarray(directions[:, np.argsort(-_averaged(model, directions).var(axis=0))])


def _averaged(model: Model, directions: Doubles) -> Doubles:
    """(n, k) positions along the directions. Having been aligned, the members can be averaged."""
    return np.asarray((model.mean @ directions.transpose(0, 2, 1)).mean(axis=0))


def _joint_axes(matrices: Doubles) -> Doubles:
    """Orthonormal rows that best diagonalise symmetric matrices (Cardoso & Souloumiac 1996)."""
    axes = np.eye(matrices.shape[1])
    for _ in range(_SWEEPS):
        largest = 0.0
        for one, other in combinations(range(len(axes)), 2):
            on = matrices[:, one, one] - matrices[:, other, other]
            off, pair = 2 * matrices[:, one, other], [one, other]
            angle = np.arctan2(2 * on @ off, on @ on - off @ off) / 4
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            axes[pair], matrices[:, pair] = turn @ axes[pair], turn @ matrices[:, pair]
            matrices[:, :, pair] = matrices[:, :, pair] @ turn.T
            largest = max(largest, abs(float(angle)))
        if largest < _SETTLED:
            break
    return axes
