"""Tests whether features say anything about the judgments, before a fit is allowed to use them.

With few judgments a fit would find chance patterns in useless features, and predict worse for it.
"""

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import Blocks
from similis.embedding.likelihood import log_likelihood
from similis.embedding.prior import loading_precision
from similis.embedding.start import spectral_positions

Floats = NDArray[np.float32]

_COMPONENTS = 8
_SCALES = (0.1, 0.2, 0.4, 0.8)
_GAINS = (1.0, 30.0)


def feature_scale(basis: Floats, blocks: Blocks) -> float | None:
    """The scale at which the leading components, taken as positions, best predict the judgments.

    0 if they do not, yet some other mix of the features does. None if the features are no use.
    """
    leading = basis[:, :_COMPONENTS]
    sensitivity = np.ones(blocks.session.max() + 1, dtype=np.float32)
    chance, *fits = (
        log_likelihood(np.float32(scale) * leading, sensitivity, blocks)[0]
        for scale in (0, *_SCALES)
    )
    if max(fits) > 0.99 * chance + 3:
        return _SCALES[int(np.argmax(fits))]
    positions = spectral_positions(blocks, len(basis), 3, np.random.default_rng(0))
    explained = max(_explained(basis, positions, gain) for gain in _GAINS)
    return 0.0 if explained > 0.1 + 8 / len(basis) else None


def _explained(basis: Floats, positions: Floats, gain: float) -> float:
    """The share of variance that ridge regression predicts for a stimulus that it leaves out."""
    solved = np.linalg.solve(loading_precision(basis, gain).astype(float), basis.T)
    leverage = (basis * solved.T).sum(axis=1, keepdims=True)
    centred = positions - positions.mean(axis=0)
    # Leaving a stimulus out also moves the mean, which counts as 1/n more leverage.
    errors = (centred - basis @ (solved @ centred)) / (1 - leverage - 1 / len(basis)).clip(1e-9)
    return float(1 - (errors**2).sum() / (centred**2).sum())
