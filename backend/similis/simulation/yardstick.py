"""How close a fitted model is to the truth that produced its judgments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from similis.embedding.kernel import similarity_at
from similis.embedding.model import Model
from similis.embedding.pairs import expected_similarity
from similis.embedding.scoring import predictive_losses
from similis.judgments.arrays import Judgments, Trials
from similis.selection.random_trials import random_trials
from similis.simulation.observers import answer

_PAIRS = 1_000_000
_RAREST_PAIR = 0.03
_TRIALS = 20_000
_FINE_NEIGHBOURS = 50


@dataclass(frozen=True)
class Accuracy:
    """A model against the truth.

    Attributes
    ----------
    pearson
        Between true similarities and the ensemble's expected ones, over pairs of stimuli.
    coarse_loss, fine_loss
        Predictive nats a trial above the truth's own, on random trials and on trials among a
        query's 50 true neighbours.
    """

    pearson: float
    coarse_loss: float
    fine_loss: float


class Yardstick:
    """Fixed pairs and held-out judgments, so that every model of a truth meets the same test."""

    def __init__(self, truth: NDArray[np.float32], references: int = 8, choose: int = 2) -> None:
        rng = np.random.default_rng(0)
        n_stimuli = len(truth)
        self._truth = truth[None]
        self._sample_pairs(rng)
        coarse = random_trials(n_stimuli, _TRIALS, references, rng)
        size = min(_FINE_NEIGHBOURS, n_stimuli - 1)
        ranks = rng.random((_TRIALS, size)).argsort(axis=1)[:, :references]
        neighbours = np.asarray(KDTree(truth).query(truth[coarse.query], size + 1)[1], np.int32)[
            :, 1:
        ]
        fine = Trials(coarse.query, np.take_along_axis(neighbours, ranks, axis=1))
        trials = Trials.concatenate([coarse, fine])
        self._held_out = Judgments(
            tuple(map(str, range(n_stimuli))),
            trials.query,
            trials.references,
            answer(truth, trials, choose, rng),
            np.ones(len(trials), dtype=np.float32),
            np.full(len(trials), -1, dtype=np.int32),
        )
        self._floor = self._losses(self._truth, np.zeros_like(self._truth))

    def measure(self, model: Model) -> Accuracy:
        """Compare a model whose stimuli are the truth's rows, in order."""
        fitted = expected_similarity(model, *self._pairs).mean(axis=0)
        moments = np.cov(self._similarity, fitted, aweights=self._weight)
        pearson = moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1] + 1e-300)
        coarse, fine = self._losses(model.mean, model.sd) - self._floor
        return Accuracy(float(pearson), float(coarse), float(fine))

    def _sample_pairs(self, rng: np.random.Generator) -> None:
        """The few similar pairs decide a correlation: keep them all, and reweight the rest."""
        truth = self._truth[0]
        if len(truth) ** 2 <= 2 * _PAIRS:
            pairs = np.array(np.triu_indices(len(truth), 1))
        else:
            pairs = rng.integers(len(truth), size=(2, _PAIRS))
            pairs = pairs[:, pairs[0] != pairs[1]]
        similar = similarity_at(np.linalg.norm(truth[pairs[0]] - truth[pairs[1]], axis=1))
        chance = np.clip(
            similar / np.quantile(similar, 0.98), max(_RAREST_PAIR, 20_000 / len(similar)), 1
        )
        kept = rng.random(len(chance)) < chance
        self._pairs, self._similarity, self._weight = (
            pairs[:, kept],
            similar[kept],
            1 / chance[kept],
        )

    def _losses(self, mean: NDArray[np.float32], sd: NDArray[np.float32]) -> NDArray[np.float64]:
        draws = 32 * -(-4 // len(mean))
        losses = predictive_losses(mean, sd, self._held_out, draws=draws, seed=0)
        return np.asarray(losses.reshape(2, -1).mean(axis=1))
