"""Turns features into the basis on which a member's prior mean is regressed."""

import numpy as np
from numpy.typing import NDArray

from similis.embedding.knobs import K
from similis.errors import SimilisError
from similis.features.table import Features
from similis.judgments.arrays import index_in

COMPONENTS = 128


def feature_basis(features: Features, stimuli: tuple[str, ...]) -> NDArray[np.float32]:
    """Principal components (n, k) whose variances sum to 1; zero rows where features lack."""
    rows = index_in(stimuli, features.stimuli)
    if (rows < 0).all():
        raise SimilisError(
            f"The features name none of the stimuli: they have names like "
            f"{features.stimuli[0]!r}, and the judgments like {stimuli[0]!r}."
        )
    values = features.values[rows[rows >= 0]]
    values -= values.mean(axis=0)
    if K.get("std", 1):
        values /= values.std(axis=0).clip(1e-20)
    variances, axes = np.linalg.eigh(values.T @ values)
    kept = min(int(K.get("k", COMPONENTS)), int((variances > 1e-5 * variances[-1]).sum()))
    basis = np.zeros((len(stimuli), kept), dtype=np.float32)
    basis[rows >= 0] = values @ axes[:, ::-1][:, :kept] / np.sqrt(variances[-kept:].sum() / len(values))
    return basis
