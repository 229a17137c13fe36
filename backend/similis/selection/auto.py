"""The default strategy: the trials that most reduce the expected error in similarities."""

import numpy as np
from numpy.typing import NDArray

from similis.embedding.model import Model
from similis.judgments.arrays import Trials
from similis.selection.search import Beliefs, search_trials
from similis.selection.uncertainty import TINY, Floats, fisher_information, similarity_leverage

# Similarities hang on the few stimuli in tight clusters. This weight on position error, beside
# 1 on similarity error, keeps the other stimuli from being neglected.
_EVEN_WEIGHT = 0.3
_PARTNERS = 2048
_SMALLEST_SD = 1e-3


def posterior_covariance(
    model: Model, history: Trials, weight: Floats, pending: Trials, choose: int
) -> Floats:
    """(n, d, d) for the first member, once `pending` is answered. `weight` is that of `history`."""
    mean, squares = model.mean[0], np.square(np.maximum(model.sd[0], _SMALLEST_SD))
    variance = squares.sum(axis=1)
    prior = np.mean(np.square(mean) + squares) if len(history) else squares[:, None, :]
    precision = np.eye(model.dimensions) / prior
    for trials, worth in ((history, weight), (pending, np.ones(len(pending), dtype=np.float32))):
        precision = precision + fisher_information(
            mean, variance, trials.query, trials.references, worth, choose
        )
    return np.linalg.inv(precision).astype(np.float32)


def auto_trials(
    model: Model,
    covariance: Floats,
    stimuli: NDArray[np.intp],
    count: int,
    references: int,
    choose: int,
    rng: np.random.Generator,
) -> Trials:
    """Choose `count` trials among `stimuli`."""
    mean, variance = model.mean[0], np.square(model.sd[0]).sum(axis=1)
    partners = rng.permutation(len(mean))[:_PARTNERS]
    leverage = similarity_leverage(
        mean[stimuli], variance[stimuli], mean[partners].T.copy(), variance[partners], 2.0
    )
    leverage /= np.trace(leverage, axis1=1, axis2=2).mean() + TINY
    leverage += _EVEN_WEIGHT * np.eye(model.dimensions) / model.dimensions
    covariance = covariance[stimuli]
    payoff = covariance @ leverage @ covariance
    beliefs = Beliefs(mean[stimuli], variance[stimuli], covariance, payoff / payoff.max())
    shown = stimuli[search_trials(beliefs, count, references, choose, rng)]
    return Trials(shown[:, 0], shown[:, 1:])
