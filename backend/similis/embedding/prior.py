"""Turns features into the basis on which a member's prior mean is regressed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from similis.embedding.knobs import K
from similis.features.table import Features

COMPONENTS = 128


def feature_basis(features: Features, stimuli: Sequence[str]) -> NDArray[np.float32] | None:
    """Principal components (n, k) whose variances sum to 1, with zeros for stimuli that have no
    features. None if the features do not vary."""
    rows = features.rows_of(stimuli)
    values = features.values[rows[rows >= 0]]
    values -= values.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.ptp(values, axis=0)
    if not spread.any():
        return None
    if K.get("std", 0):
        values /= values.std(axis=0).clip(1e-20)
    else:
        values /= spread.max()
    tall = values.shape[0] > values.shape[1]
    variances, axes = np.linalg.eigh(values.T @ values if tall else values @ values.T)
    kept = min(int(K.get("k", COMPONENTS)), int((variances > 1e-5 * variances[-1]).sum()))
    variances, axes = variances[::-1][:kept], axes[:, ::-1][:, :kept]
    components = values @ axes if tall else axes * np.sqrt(variances)
    basis = np.zeros((len(stimuli), kept), dtype=np.float32)
    basis[rows >= 0] = components / np.sqrt(variances.sum() / len(values))
    return basis
