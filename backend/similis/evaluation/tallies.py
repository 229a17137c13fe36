"""What a network or an embedding gets right, trial by trial, in a few bytes a judgment."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from similis.embedding.api import fit
from similis.embedding.convergence import sample_pairs
from similis.embedding.folds import assign_folds
from similis.embedding.model import Model
from similis.embedding.pairs import expected_similarity
from similis.errors import SimilisError
from similis.evaluation.bootstrap import resample_sessions
from similis.evaluation.distances import pair_distances
from similis.evaluation.triplets import count_right
from similis.features.table import Features
from similis.judgments.archive import File, read_arrays, write_arrays
from similis.judgments.arrays import PAD, Judgments, Trials, index_in

# Every tally of the same judgments must measure the same pairs, whatever the bootstrap's seed.
_PAIR_SEED = 0


@dataclass(frozen=True, eq=False)
class Tally:
    """The results that a leaderboard needs, so that only one network is ever in memory.

    Attributes
    ----------
    right
        (K, N) triplets of each judgment got right: under each distance, or by the embedding.
    counted
        (N,) which judgments were a fair test: all for a network, the held-out for an embedding.
    closeness
        (M, P) for `judged_pairs`: minus each distance, or each member's expected similarity.
    refits
        (R, P) from `refit_closeness`, for an embedding that was fitted to these judgments.
    """

    right: NDArray[np.uint8]
    counted: NDArray[np.bool_]
    closeness: NDArray[Any]
    refits: NDArray[Any] = field(default_factory=lambda: np.zeros((0, 0)))

    def save(self, file: File) -> None:
        """Write an `.npz` file."""
        write_arrays(file, vars(self))

    @classmethod
    def load(cls, file: File) -> Self:
        """Read what `save` wrote."""
        return cls(**read_arrays(file, "tally", ("right", "counted", "closeness")))


def judged_only(judgments: Judgments) -> Judgments:
    """The same judgments over only those stimuli that they show."""
    return judgments.over(list(compress(judgments.stimuli, judgments.judged())))


def judged_pairs(judgments: Judgments) -> NDArray[np.intp]:
    """(2, P) pairs of stimuli over which correlations are taken."""
    return sample_pairs(len(judgments.stimuli), _PAIR_SEED)


def tally_network(features: Features, judgments: Judgments) -> Tally:
    """Measure features, which must cover every stimulus: networks are compared on equal terms."""
    rows = features.rows_of(judgments.stimuli)
    if (lacking := np.flatnonzero(rows == PAD)).size:
        raise SimilisError(
            f"The features from {features.source} lack {lacking.size:,} of the {len(rows):,} "
            f"judged stimuli, such as {judgments.stimuli[lacking[0]]!r}."
        )

    values = features.block(features.blocks[0][0]).values

    def closeness(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
        return -pair_distances(values, rows[first], rows[second])

    everything = np.ones(len(judgments), dtype=bool)
    return Tally(count_right(judgments, closeness), everything, closeness(*judged_pairs(judgments)))


def tally_embedding(model: Model, judgments: Judgments) -> Tally:
    """Measure an embedding on the judgments that it was not trained on.

    The ensemble answers trials that it was never given, and each member the fold that it held out.
    """
    if model.features:
        raise SimilisError(
            f"This embedding was shaped by image features ({model.features}), which would flatter "
            "networks like them. Use one that was fitted without --images or --features."
        )
    indexed = judgments.over(model.stimuli)
    unseen = ~_among(indexed.trials, model.trials)
    folds = assign_folds(indexed)
    tests = [(model, unseen)]
    for member, record in enumerate(model.records):
        if record.heldout_loss is not None:
            alone = replace(model, mean=model.mean[member, None], sd=model.sd[member, None])
            tests.append((alone, ~unseen & (folds == record.fold)))

    right, counted = np.zeros((1, len(folds)), dtype=np.uint8), np.zeros(len(folds), dtype=bool)
    for answering, rows in tests:
        right[:, rows] = count_right(indexed.subset(rows), partial(_mean_similarity, answering))
        counted |= rows
    pairs = index_in(judgments.stimuli, model.stimuli)[judged_pairs(judgments)]
    return Tally(right, counted, expected_similarity(model, *pairs))


def refit_closeness(judgments: Judgments, dimensions: int, seed: int, number: int) -> NDArray[Any]:
    """(P,) expected similarities of `judged_pairs`, from one member's fit to resampled sessions."""
    resampled = resample_sessions(judgments, np.random.default_rng([seed, number]))
    model = fit(resampled, dimensions, members=1, seed=seed + number)
    return np.asarray(expected_similarity(model, *judged_pairs(judgments))[0])


def _mean_similarity(model: Model, first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(expected_similarity(model, first, second).mean(axis=0, keepdims=True))


def _among(trials: Trials, known: Trials | None) -> NDArray[np.bool_]:
    """Which trials are among `known`, in any screen order. If that is not recorded, all may be."""
    if known is None:
        return np.ones(len(trials), dtype=bool)

    def keys(some: Trials) -> NDArray[np.void]:
        rows = np.column_stack([some.query, np.sort(some.references, axis=1)])
        return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()

    return np.isin(keys(trials), keys(known))
