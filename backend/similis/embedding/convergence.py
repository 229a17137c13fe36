"""The three measures by which Roads & Love (2021) judge whether a study has converged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from similis.embedding.model import Model
from similis.embedding.pairs import expected_similarity
from similis.embedding.scoring import predictive_losses
from similis.judgments.arrays import Judgments, index_in

MOST_PAIRS = 50_000


@dataclass(frozen=True)
class Convergence:
    """Each measure is None where it is undefined.

    Attributes
    ----------
    probe_loss
        Weighted predictive nats a trial on random trials that were never trained on.
    member_agreement
        Mean Pearson correlation between two members' expected similarities of pairs.
    consecutive_agreement
        That correlation between this ensemble and the previous one, on the stimuli they share.
    """

    probe_loss: float | None
    member_agreement: float | None
    consecutive_agreement: float | None


def measure_convergence(
    model: Model, previous: Model | None = None, probes: Judgments | None = None, seed: int = 0
) -> Convergence:
    """Measure on every pair of stimuli, or on a sample of 50,000 where there are more."""
    first, second = sample_pairs(len(model.stimuli), seed)
    similarities = expected_similarity(model, first, second, seed)
    consecutive = None
    if previous is not None:
        earlier = index_in(model.stimuli, previous.stimuli)
        shared, now = np.flatnonzero(earlier >= 0), similarities
        if len(shared) < len(model.stimuli):
            first, second = shared[sample_pairs(len(shared), seed)]
            now = expected_similarity(model, first, second, seed)
        before = expected_similarity(previous, earlier[first], earlier[second], seed)
        consecutive = _agreement(np.stack([now.mean(axis=0), before.mean(axis=0)]))
    return Convergence(_probe_loss(model, probes, seed), _agreement(similarities), consecutive)


def sample_pairs(count: int, seed: int) -> NDArray[np.intp]:
    """(2, P) indexes of different stimuli: every pair once, or a uniform sample of them."""
    if count * (count - 1) // 2 <= MOST_PAIRS:
        return np.array(np.triu_indices(count, 1))
    rng = np.random.default_rng(seed)
    first = rng.integers(count, size=MOST_PAIRS)
    return np.stack([first, (first + rng.integers(1, count, size=MOST_PAIRS)) % count])


def _agreement(similarities: NDArray[np.float32]) -> float | None:
    rows, pairs = similarities.shape
    if rows < 2 or pairs < 2 or not np.ptp(similarities, axis=1).all():
        return None
    return float(np.asarray(np.corrcoef(similarities))[np.triu_indices(rows, 1)].mean())


def _probe_loss(model: Model, probes: Judgments | None, seed: int) -> float | None:
    if probes is None or not (probes := probes.usable().over(model.stimuli)):
        return None
    losses = predictive_losses(
        model.mean, model.sd, probes, draws=64, seed=seed, spread=model.sensitivity_spread
    )
    return float(np.average(losses, weights=probes.weight))
