"""How well a model predicts judgments."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from similis.embedding.blocks import make_blocks, ranked_references
from similis.embedding.likelihood import add_probabilities
from similis.embedding.model import Model
from similis.embedding.noise import Noise
from similis.embedding.pairs import expected_similarity
from similis.embedding.quads import to_quads
from similis.embedding.threads import thread_map
from similis.errors import SimilisError
from similis.judgments.arrays import MAX_REFERENCES, Judgments

Floats = NDArray[np.float32]

_DRAWS_A_TASK = 32
_TRIALS_A_CHUNK = 100_000


class Score(TypedDict):
    """Predictive nats a trial, the share of implied triplets got right, and the trials counted."""

    log_loss: float
    triplet_accuracy: float
    judgments: int


def score_model(model: Model, judgments: Judgments, seed: int = 0) -> Score:
    """Score every usable judgment, each counting once."""
    judgments = judgments.usable().over(model.stimuli)
    if not len(judgments):
        raise SimilisError(
            "There is nothing to score: no judgments, or only catch trials and weight 0."
        )
    losses = predictive_losses(model.mean, model.sd, judgments, draws=256, seed=seed)
    return Score(
        log_loss=float(losses.mean()),
        triplet_accuracy=triplet_accuracy(model, judgments, seed),
        judgments=len(judgments),
    )


def predictive_losses(
    mean: Floats, sd: Floats, judgments: Judgments, *, draws: int, seed: int
) -> NDArray[np.float64]:
    """Each judgment's -log of its probability, averaged over `draws` from every member.

    `mean` and `sd` are (members, n, d). `draws` is a multiple of 32.
    """
    blocks, rows = make_blocks(judgments, np.random.default_rng(seed))
    mean, sd = np.stack([to_quads(m) for m in mean]), np.stack([to_quads(s) for s in sd])

    def run(task: int) -> NDArray[np.float64]:
        member = task % len(mean)
        noise = Noise(mean.shape[1:], np.random.default_rng([seed, task]))
        totals = np.zeros(rows.shape)
        for _ in range(_DRAWS_A_TASK):
            points = mean[member] + sd[member] * noise.draw()
            add_probabilities(points, blocks.items, blocks.shape, totals)
        return totals

    tasks = len(mean) * draws // _DRAWS_A_TASK
    probability = np.sum(thread_map(run, range(tasks)), axis=0) / (tasks * _DRAWS_A_TASK)
    losses = np.empty(len(judgments))
    losses[rows[rows >= 0]] = -np.log(probability[rows >= 0])
    return losses


def triplet_accuracy(model: Model, judgments: Judgments, seed: int = 0) -> float:
    """How often a choice has a higher expected similarity than a reference that it beat.

    An 8-rank-2 trial implies 13 such triplets. Ties count as wrong.
    """
    right = total = 0
    for start in range(0, len(judgments), _TRIALS_A_CHUNK):
        chunk = judgments.subset(slice(start, start + _TRIALS_A_CHUNK))
        ranked, shapes = ranked_references(chunk)
        rows, places = np.nonzero(ranked >= 0)
        similarities = np.full(ranked.shape, np.inf)
        similarities[rows, places] = expected_similarity(
            model, chunk.query[rows], ranked[rows, places], seed
        ).mean(axis=0)
        for place in range(MAX_REFERENCES - 1):
            chose = shapes[:, 1] > place
            right += (similarities[chose, place, None] > similarities[chose, place + 1 :]).sum()
            total += (shapes[chose, 0] - place - 1).sum()
    return float(right / total)
