"""Artificial participants, who answer by the choice rules from true coordinates."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from similis.embedding.definition.rules import options_of, pick
from similis.embedding.definition.spaces import EUCLIDEAN, SPACES
from similis.errors import SimilisError
from similis.judgments.arrays import Trials


def answer(
    truth: ArrayLike,
    trials: Trials,
    choose: int,
    rng: np.random.Generator,
    sensitivity: ArrayLike = 1.0,
    space: str = EUCLIDEAN,
) -> NDArray[np.int32]:
    """Answer each trial by its rule: (T, choose) positions, best first.

    `truth` is (n, dimensions). `sensitivity`, one number or one a trial, multiplies distances, so
    0 is a random clicker. A trial with too few references is ranked as far as it goes, then padded.
    """
    points = np.ascontiguousarray(truth, dtype=np.float32)
    if len(trials) and max(trials.query.max(), trials.references.max()) >= len(points):
        raise SimilisError("A trial shows a stimulus that has no true coordinates.")
    options = options_of(trials)
    log_similarity = np.zeros(options.first.shape, dtype=np.float32)
    for place, offered in enumerate(options.offered.T):
        ends = (points[end[offered, place]] for end in options)
        log_similarity[offered, place] = SPACES[space](*ends)
    log_similarity *= np.reshape(sensitivity, (-1, 1))
    return pick(log_similarity, options.offered, choose, rng)
