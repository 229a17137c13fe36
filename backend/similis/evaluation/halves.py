"""Split halves: how well embeddings from different people agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.embedding.api import fit
from similis.embedding.results.pairs import expected_similarity
from similis.evaluation.bootstrap import numbered_units
from similis.judgments.arrays import PAD, Judgments

SPLITS = 4
"""Each costs two fits of one member to half of the judgments."""


def split_halves(judgments: Judgments, rng: np.random.Generator) -> tuple[Judgments, Judgments]:
    """Two random halves that share no participant.

    Where participants are not recorded, or there is one, they share no session; failing that too,
    no judgment.
    """
    session = numbered_units(judgments.session)
    known = judgments.participant != PAD
    person = np.where(known, judgments.participant, -1 - session)
    unit = next((u for u in (person, session) if np.ptp(u)), np.arange(len(judgments)))
    first = np.isin(unit, rng.permutation(np.unique(unit))[::2])
    return judgments.subset(first), judgments.subset(~first)


def half_closeness(
    judgments: Judgments, pairs: NDArray[np.intp], seed: int, split: int
) -> NDArray[Any]:
    """(2, P) similarities of `pairs`, from one member's fit to each half of a numbered split."""
    if len(judgments) < 2:
        return np.zeros((2, pairs.shape[1]), np.float32)
    rng = np.random.default_rng([seed, split])
    # Fits that started from one seed would agree even if the answers were random.
    models = (
        fit(half, members=1, seed=int(rng.integers(2**31))) for half in split_halves(judgments, rng)
    )
    return np.vstack([expected_similarity(model, *pairs) for model in models])


def spearman_brown(correlation: NDArray[Any]) -> NDArray[Any]:
    """The reliability of the whole from that of its halves. It stays within -1 and 1."""
    return np.asarray(2 * correlation / (1 + np.abs(correlation)))
