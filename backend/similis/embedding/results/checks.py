"""A model against answers that it was not fitted to: is it better than chance, and as sure as it
should be? NumPy only."""

import math
from collections import Counter
from typing import NamedTuple, Self

import numpy as np

from similis.embedding.definition.prior import typical_sensitivities
from similis.embedding.definition.rules import ranked_options
from similis.embedding.inference.folds import trial_keys
from similis.embedding.model import Model
from similis.embedding.results.pairs import log_similarities
from similis.judgments.arrays import Judgments

_MOST_JUDGMENTS = 5000


class HeldOut(NamedTuple):
    """Sums over held-out trials of a first pick's lead: its expected log similarity, less the mean
    of those on offer. Repeats of one trial are not taken to be independent.

    Attributes
    ----------
    trials
        How many different ones there were.
    lead, expected_lead
        That of the people's picks, and what the model expected of them.
    chance_variance, error_variance
        The variance of `lead` if people guessed, and that of its difference from `expected_lead`.
    """

    trials: float = 0
    lead: float = 0
    expected_lead: float = 0
    chance_variance: float = 0
    error_variance: float = 0

    @classmethod
    def of(cls, model: Model) -> Self:
        """What the members found, added up. Each held out other trials."""
        totals: Counter[str] = Counter()
        for record in model.records:
            totals.update(record.check)
        return cls(**totals)

    @property
    def above_chance(self) -> float:
        """By how many standard errors the model beats guessing."""
        return self.lead / math.sqrt(self.chance_variance) if self.chance_variance else 0.0

    @property
    def borne_out(self) -> float:
        """The largest share of its confidence that the answers allow, at two standard errors."""
        highest = self.lead + 2 * math.sqrt(self.error_variance)
        return min(max(highest / self.expected_lead, 0), 1) if self.expected_lead > 0 else 1.0


def check_held_out(model: Model, judgments: Judgments) -> HeldOut:
    """Measure on `judgments`, which are over the model's stimuli and were kept from its fit."""
    if not (
        judgments := judgments.subset(slice(None, None, 1 + len(judgments) // _MOST_JUDGMENTS))
    ):
        return HeldOut()
    options, _ = ranked_options(judgments)
    offered = options.offered
    values = np.concatenate(list(log_similarities(model, *(ends[offered] for ends in options))))
    logs = np.full((*offered.shape, values.shape[1]), -np.inf, dtype=np.float32)
    logs[offered] = values
    leads = np.where(offered, logs.mean(axis=2), 0)
    leads = (
        leads - leads.sum(axis=1, keepdims=True) / offered.sum(axis=1, keepdims=True)
    ) * offered
    sensitivity = typical_sensitivities(model.sensitivity_spread, logs.shape[2])
    odds = np.exp((logs - logs.max(axis=1, keepdims=True)) * sensitivity.clip(1e-6))
    expected = ((odds / odds.sum(axis=1, keepdims=True)).mean(axis=2) * leads).sum(axis=1)
    trial = np.unique(trial_keys(judgments), return_inverse=True)[1]
    guessing = np.sqrt(np.square(leads).sum(axis=1) / offered.sum(axis=1))
    return HeldOut(
        trials=float(trial.max() + 1),
        lead=float(leads[:, 0].sum()),
        expected_lead=float(expected.sum()),
        chance_variance=float(np.square(np.bincount(trial, guessing)).sum()),
        error_variance=float(np.square(np.bincount(trial, leads[:, 0] - expected)).sum()),
    )
