"""How well a model predicts judgments."""

from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import make_blocks
from similis.embedding.likelihood import add_probabilities
from similis.embedding.model import Model
from similis.embedding.noise import Noise
from similis.embedding.pairs import Indexes, expected_similarity, normal_quantiles
from similis.embedding.quads import to_quads
from similis.embedding.threads import thread_map
from similis.errors import SimilisError
from similis.evaluation.triplets import count_right, count_triplets
from similis.judgments.arrays import Judgments

Floats = NDArray[np.float32]

_TASKS_A_MEMBER = 2


class Score(TypedDict):
    """Predictive nats a trial, the share of implied triplets got right, and the trials counted."""

    log_loss: float
    triplet_accuracy: float
    judgments: int
    skipped: NotRequired[int]


def score_model(model: Model, judgments: Judgments, seed: int = 0) -> Score:
    """Score every usable judgment, each counting once."""
    judgments = judgments.usable().over(model.stimuli)
    if not len(judgments):
        raise SimilisError(
            "There is nothing to score: no judgments, or only catch trials and weight 0."
        )
    losses = predictive_losses(
        model.mean, model.sd, judgments, draws=256, seed=seed, spread=model.sensitivity_spread
    )
    return Score(
        log_loss=float(losses.mean()),
        triplet_accuracy=triplet_accuracy(model, judgments, seed),
        judgments=len(judgments),
    )


def predictive_losses(
    mean: Floats, sd: Floats, judgments: Judgments, *, draws: int, seed: int, spread: float = 0.0
) -> NDArray[np.float64]:
    """Each judgment's -log of its probability, averaged over `draws` from every member.

    `mean` and `sd` are (members, n, d), and `draws` is a multiple of 4. The session is taken to be
    a new one, whose log sensitivity has the sd `spread`.
    """
    losses = np.empty(len(judgments))
    if not judgments:
        return losses
    blocks, rows, judged = make_blocks(judgments, np.random.default_rng(seed))
    mean, sd = (np.stack([to_quads(member[judged]) for member in array]) for array in (mean, sd))

    # Each sensitivity serves one pair of opposite draws.
    quantiles = normal_quantiles(draws // _TASKS_A_MEMBER // 2)
    sensitivities = np.exp(spread * quantiles).astype(np.float32).repeat(2)

    def run(task: int) -> NDArray[np.float64]:
        member = task // _TASKS_A_MEMBER
        noise = Noise(mean.shape[1:], np.random.default_rng([seed, task]))
        totals = np.zeros(rows.shape)
        for sensitivity in sensitivities:
            points = sensitivity * (mean[member] + sd[member] * noise.draw())
            add_probabilities(points, blocks.items, blocks.shape, totals)
        return totals

    totals = np.sum(thread_map(run, range(len(mean) * _TASKS_A_MEMBER)), axis=0)
    losses[rows[rows >= 0]] = -np.log(totals[rows >= 0] / (len(mean) * draws))
    return losses


def triplet_accuracy(model: Model, judgments: Judgments, seed: int = 0) -> float:
    """How often a choice has a higher expected similarity than a reference that it beat.

    An 8-rank-2 trial implies 13 such triplets. Ties count as wrong.
    """

    def closeness(first: Indexes, second: Indexes) -> Floats:
        return np.asarray(expected_similarity(model, first, second, seed).mean(axis=0)[None])

    return float(count_right(judgments, closeness).sum() / count_triplets(judgments).sum())
