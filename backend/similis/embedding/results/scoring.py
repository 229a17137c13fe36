"""How well a model predicts judgments."""

from typing import NotRequired, TypedDict

import numpy as np

from similis.array_types import Doubles, Floats, Indexes
from similis.embedding.definition.prior import typical_sensitivities
from similis.embedding.definition.spaces import EUCLIDEAN, SPARSE
from similis.embedding.draws import BYTE_SD
from similis.embedding.inference.blocks import make_blocks
from similis.embedding.inference.likelihood import add_probabilities
from similis.embedding.inference.threads import thread_map
from similis.embedding.inference.vectors import to_vectors
from similis.embedding.model import Model
from similis.embedding.results.pairs import expected_similarity
from similis.embedding.sparse import likelihood as sparse
from similis.errors import SimilisError
from similis.evaluation.triplets import count_right, count_triplets
from similis.judgments.arrays import Judgments

_DRAWS_A_TASK = 32
_KERNELS = {EUCLIDEAN: add_probabilities, SPARSE: sparse.add_probabilities}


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
    losses = predictive_losses(model, judgments, seed=seed)
    return Score(
        log_loss=float(losses.mean()),
        triplet_accuracy=triplet_accuracy(model, judgments),
        judgments=len(judgments),
    )


def predictive_losses(
    model: Model, judgments: Judgments, *, draws: int = 256, seed: int = 0
) -> Doubles:
    """Each judgment's -log of its probability in a new session, over `draws` from every member.

    A rare answer takes more draws than a model keeps, so these are normal, with the covariance of
    those that it does. `judgments` are over the model's stimuli.
    """
    losses = np.empty(len(judgments))
    if not judgments:
        return losses
    blocks, rows, judged, _ = make_blocks(judgments, np.random.default_rng(seed))
    tasks = -(-draws // _DRAWS_A_TASK)
    # Each sensitivity serves one pair of opposite draws.
    sensitivities = typical_sensitivities(model.sensitivity_spread, tasks * _DRAWS_A_TASK // 2)
    totals = np.zeros(rows.shape)
    for member, standard in enumerate(model.standard_draws):
        mean, sd = model.mean[member, judged], model.sd[member, judged]
        modes = standard[judged] * (sd / np.float32(BYTE_SD * standard.shape[2] ** 0.5))[..., None]

        def run(
            task: int, member: int = member, mean: Floats = mean, modes: Floats = modes
        ) -> Doubles:
            rng, sums = np.random.default_rng([seed, member, task]), np.zeros(rows.shape)
            mixes = rng.standard_normal((_DRAWS_A_TASK // 2, modes.shape[2]), dtype=np.float32)
            moves = mixes @ modes.reshape(mean.size, -1).T
            for sensitivity, move in zip(sensitivities[task::tasks], moves, strict=True):
                for sign in (1, -1):
                    points = sensitivity * (mean + sign * move.reshape(mean.shape))
                    _KERNELS[model.space](to_vectors(points), blocks.pairs, blocks.shape, sums)
            return sums

        totals += sum(thread_map(run, range(tasks)))
    losses[rows[rows >= 0]] = -np.log(totals[rows >= 0] / (model.members * tasks * _DRAWS_A_TASK))
    return losses


def triplet_accuracy(model: Model, judgments: Judgments) -> float:
    """How often a choice has a higher expected similarity than a reference that it beat.

    An 8-rank-2 trial implies 13 such triplets. Ties count as wrong.
    """

    def closeness(first: Indexes, second: Indexes) -> Floats:
        return np.asarray(expected_similarity(model, first, second).mean(axis=0)[None])

    return float(count_right(judgments, closeness).sum() / count_triplets(judgments).sum())
