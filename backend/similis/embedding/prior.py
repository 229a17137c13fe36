"""The linear algebra of the feature prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from similis.embedding.posterior import Posterior
from similis.features.table import Features

Floats = NDArray[np.float32]

COMPONENTS = 128

_NEIGHBOURS, _MOST_LANDMARKS = 6, 1024


def feature_basis(features: Features | None, stimuli: Sequence[str]) -> Floats | None:
    """Principal components (n, k) whose variances sum to 1, with zeros for stimuli that have no
    features. None if there are no features, or they do not vary."""
    if features is None:
        return None
    rows = features.rows_of(stimuli)
    values = features.values[rows[rows >= 0]]
    spread = np.ptp(values, axis=0).max()
    if not spread:
        return None
    values -= values.mean(axis=0, dtype=np.float64).astype(np.float32)
    values /= spread
    own = _components(values)
    # People see kinds: an image's neighbours say what kind it is, without its pose or background.
    both = _components(np.hstack([own, _components(_neighbourhood_means(own))]))
    basis = np.zeros((len(stimuli), both.shape[1]), dtype=np.float32)
    basis[rows >= 0] = both
    return basis


def _components(values: Floats) -> Floats:
    """The leading principal components of centred values, scaled so that variances sum to 1."""
    tall = values.shape[0] > values.shape[1]
    variances, axes = np.linalg.eigh(values.T @ values if tall else values @ values.T)
    kept = min(COMPONENTS, int((variances > 1e-5 * variances[-1]).sum()))
    variances, axes = variances[::-1][:kept], axes[:, ::-1][:, :kept]
    components = values @ axes if tall else axes * np.sqrt(variances)
    return np.asarray(components / np.sqrt(variances.sum() / len(values)))


def _neighbourhood_means(points: Floats) -> Floats:
    """Each point as the centred mean of its nearest few, twice over. A large set draws them from
    a sample, so that nothing is n x n."""
    stride = -(-len(points) // _MOST_LANDMARKS)
    landmarks, count = points[::stride], min(_NEIGHBOURS, 1 + len(points) // 30)
    halves = (landmarks**2).sum(axis=1) / 2
    nearest = np.concatenate(
        [
            np.argpartition(halves - chunk @ landmarks.T, count - 1)[:, :count].copy()
            for chunk in np.array_split(points, stride)
        ]
    )
    ends = np.arange(len(points)).repeat(count), stride * nearest.ravel()
    links = sparse.csr_array((np.ones(nearest.size, np.float32), ends), shape=(len(points),) * 2)
    # Counting links both ways keeps a few central images from standing in for all.
    links = links + links.T
    for _ in range(2):
        points = np.asarray(links @ points / links.sum(axis=1)[:, None], dtype=np.float32)
    return np.asarray(points - points.mean(axis=0))


def rotation(source: Floats, target: Floats) -> Floats:
    """The orthogonal map that brings `source` nearest to `target`."""
    left, _, right = np.linalg.svd(source.T @ target, full_matrices=False)
    return np.asarray(left @ right)


def loading_precision(basis: Floats, gain: float) -> Floats:
    """The precision of a dimension's loadings given the positions, in units of the prior's."""
    return np.asarray(basis.T @ basis + np.eye(basis.shape[1]) / gain**2, dtype=np.float32)


class Regression(NamedTuple):
    """`anchor` (k, d) takes the leading components as they are, turned to face the positions."""

    anchor: Floats
    anchor_weight: float
    loading: Floats
    loading_sd: Floats


def regress(start: Posterior, basis: Floats) -> Regression:
    """Recover the feature prior's parameters from positions, so that models need not store them."""
    dimensions = start.mean.shape[1]
    anchor = np.zeros((basis.shape[1], dimensions), dtype=np.float32)
    anchor[:dimensions] = rotation(basis[:, :dimensions], start.mean)
    along = basis @ anchor
    weight = float((along * start.mean).sum() / max((along**2).sum(), 1e-12))
    precision = loading_precision(basis, start.feature_gain)
    free = np.linalg.solve(precision, basis.T @ (start.mean - weight * along))
    sd = (start.prior_scale / np.sqrt(precision.diagonal())[:, None]).astype(np.float32)
    return Regression(anchor, weight, (weight * anchor + free).astype(np.float32), sd)
