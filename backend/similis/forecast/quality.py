"""How good a model is, by its own posterior draws and by the answers that it held out."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from similis.array_types import Doubles, Floats, Indexes
from similis.embedding.model import Model
from similis.embedding.results.checks import HeldOut
from similis.embedding.results.pairs import sample_pairs, similarity_draws
from similis.forecast.outlook import log_odds

_PAIRS, _QUERIES, _NEIGHBOURS, _NEIGHBOUR_DRAWS = 6000, 128, 10, 4

_MODEL_DOUBT = np.log([1.3, 2])
"""People are not the model. On their answers, the true odds of quality lay within these factors
below and above its own."""

_CONVINCING = 2.33
"""Standard errors above chance, which guesses reach once in a hundred."""

# Even the noisiest people beat chance by this much a trial under a perfect model, and nine studies
# in ten have people who try.
_LEAST_LEAD, _TRYING_ODDS = 0.5, 9


class Quality(NamedTuple):
    """An estimate, how far its 90% interval reaches below and above it in log odds, whether it
    beats chance, and the probability that people are not guessing."""

    estimate: float
    doubt: Doubles
    beats_chance: bool
    trying: float

    def odds(self) -> Doubles:
        """The log odds of the estimate, and of the low and the high end of its interval."""
        return np.asarray(log_odds(self.estimate) + np.append(0, self.doubt * [-1, 1]))


def quality_of_model(model: Model) -> Quality:
    """The root of the share of the similarities' variance that lies between pairs, not within.

    Where held-out answers show the model to be too sure, or leave it open whether people were
    guessing, the estimate falls by as much.
    """
    draws = similarity_draws(model, *sample_pairs(len(model.stimuli), most=_PAIRS)).astype(float)
    draws -= draws.mean(axis=0)
    draws /= np.linalg.norm(draws, axis=0).clip(1e-12)
    # Only what separate chains agree on is signal. One chain's halves stand in for them.
    parts = [part.mean(axis=1) for part in np.array_split(draws, max(model.members, 2), axis=1)]
    shared = (np.array(parts) @ np.transpose(parts))[np.triu_indices(len(parts), 1)].mean()
    claimed = math.sqrt(np.clip(shared, 1e-4, 1 - 1e-8))
    errors = np.square(draws - draws.mean(axis=1, keepdims=True)).sum(axis=0)
    doubt = np.hypot(_MODEL_DOUBT, 1.645 * np.log(errors + 1e-30).std()) / claimed
    if model.deviations is None:
        # It was not fitted by this version, and has no held-out sums.
        return Quality(claimed, doubt, beats_chance=True, trying=1)
    held = HeldOut.of(model)
    expected = _LEAST_LEAD * claimed * math.sqrt(held.trials)
    evidence = expected * (held.above_chance - expected / 2)
    trying = float(expit(math.log(_TRYING_ODDS) + evidence))
    estimate = max(claimed * held.borne_out * trying, 1e-3)
    return Quality(estimate, doubt, held.above_chance > _CONVINCING, trying)


def neighbours_found(model: Model) -> float:
    """The share of a stimulus's ten nearest neighbours in a draw that are the model's ten nearest.

    A small set has fewer: a tenth of its stimuli.
    """
    n_stimuli = len(model.stimuli)
    count = min(max(n_stimuli // 10, 1), _NEIGHBOURS)
    queries = np.arange(0, n_stimuli, -(-n_stimuli // _QUERIES))

    def squared_distances(points: Floats) -> Floats:
        squares = np.square(points).sum(axis=1) - 2 * points[queries] @ points.T
        squares[np.arange(len(queries)), queries] = np.inf
        return np.asarray(squares)

    def nearest(squares: Floats) -> Indexes:
        return np.argpartition(squares, count - 1, axis=1)[:, :count].copy()

    members = list(zip(model.mean, model.sd, strict=True))
    found = nearest(
        np.sum([squared_distances(m) + (sd**2).sum(axis=1) for m, sd in members], axis=0)
    )
    kept = model.standard_draws.shape[3]
    shares = [
        (nearest(squared_distances(model.draw(member, draw)))[:, None] == found[..., None]).sum()
        for member in range(model.members)
        for draw in range(0, kept, kept // _NEIGHBOUR_DRAWS or 1)
    ]
    return float(np.mean(shares) / found.size)
