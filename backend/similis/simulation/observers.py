"""Artificial participants, who answer by the choice model from true coordinates."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from similis.embedding.choice import choice_probability, distance, similarity
from similis.errors import SimilisError
from similis.judgments.arrays import PAD, Trials


def answer(
    truth: ArrayLike,
    trials: Trials,
    choose: int,
    rng: np.random.Generator,
    sensitivity: ArrayLike = 1.0,
) -> NDArray[np.int32]:
    """Rank `choose` references of each trial: (T, choose) positions, best first.

    `truth` is (n, dimensions). `sensitivity`, one number or one a trial, multiplies distances, so
    0 is a random clicker. A trial with too few references is ranked as far as it goes, then padded.
    """
    points = np.ascontiguousarray(truth, dtype=np.float32)
    if len(trials) and max(trials.query.max(), trials.references.max()) >= len(points):
        raise SimilisError("A trial shows a stimulus that has no true coordinates.")
    keenness = np.broadcast_to(sensitivity, len(trials)).astype(np.float32)
    luck = rng.random((len(trials), choose))
    return _rank(points, trials.query, trials.references, keenness, luck)


@njit(cache=True, error_model="numpy")
def _rank(
    points: NDArray[np.float32],
    queries: NDArray[np.int32],
    references: NDArray[np.int32],
    sensitivity: NDArray[np.float32],
    luck: NDArray[np.float64],
) -> NDArray[np.int32]:
    choices = np.full(luck.shape, PAD, dtype=np.int32)
    on_offer = np.empty(references.shape[1], dtype=np.float32)
    for trial, query in enumerate(queries):
        on_offer[:] = 0
        shown = 0
        for reference in references[trial]:
            if reference != PAD:
                gap = distance(points, query, reference)
                on_offer[shown] = similarity(sensitivity[trial] * gap)
                shown += 1
        for rank in range(min(luck.shape[1], shown - 1)):
            remaining = on_offer.sum()
            left = luck[trial, rank]
            for position in range(shown):
                if on_offer[position] > 0 and left >= 0:
                    choices[trial, rank] = position
                    left -= float(choice_probability(on_offer[position], remaining))
            on_offer[choices[trial, rank]] = 0
    return choices
