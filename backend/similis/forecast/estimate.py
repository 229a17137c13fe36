"""Forecasts a study's quality from its model.

The posterior says how good the embedding is now, and `rough.odds_per_judgment`, fed with this
study's own geometry, how fast that will rise.
"""

import numpy as np

from similis.embedding.kernel import similarity_at
from similis.embedding.model import Model
from similis.errors import SimilisError
from similis.forecast.outlook import Forecast, Point, quality_of
from similis.forecast.rough import odds_per_judgment
from similis.judgments.arrays import Judgments, Trials
from similis.selection.random_trials import random_trials
from similis.selection.uncertainty import Floats, fisher_information, positions_of

_PAIRS = 40_000
_DRAWS = 6
_TRIALS = 2_000
_GROWTH = 2 ** np.concatenate([np.arange(0, 3, 0.25), np.arange(3, 10.5, 0.5)])

# Measured in simulation: the odds that a diagonal posterior claims when it knows nothing, and the
# factor by which the slope is in doubt.
_IDLE_ODDS = 0.4
_SLOPE_FACTOR = 1.4
# A young fit that chose its own dimensionality uses too few, by about this share.
_UNSEEN_DIMENSIONS = 0.18


def make_forecast(
    model: Model, judgments: Judgments | None = None, strategy: str = "auto"
) -> Forecast:
    """How good `model` is, and how good further judgments chosen by `strategy` would make it.

    `judgments` are those it was fitted on. Without them it goes by the trials that the model
    remembers, and takes two references to have been ranked in each.
    """
    trials, weight, choose = model.trials, model.trial_weight, 2
    if judgments is not None:
        usable = judgments.usable()
        trials, weight = usable.trials, usable.weight
        choose = round(float((usable.choices >= 0).sum(axis=1).mean()))
    if not trials or weight is None:
        raise SimilisError("This model does not record its trials. Fit it again with Similis.")

    rng = np.random.default_rng(0)
    claimed, contrast = _posterior_odds(model, rng)
    now = max(claimed - _IDLE_ODDS, 0.1 * claimed)
    information = _random_information(model, trials, choose, rng) * float(weight.mean())
    # A young fit leaves real dimensions unused, and an old one only those that it does not need.
    youth = float(np.clip((6 - now) / 4, 0, 1))
    used = (model.mean.var(axis=1) > np.square(model.sd).mean(axis=1) / 2).sum(axis=1).mean()
    if model.dimensions_chosen_at:
        unseen = 1 + _UNSEEN_DIMENSIONS * youth
        now, dimensions = now / unseen, max(1, used) * unseen
    else:
        dimensions = max(1, used + youth * (model.dimensions - used))
    slope = odds_per_judgment(dimensions, len(model.stimuli), strategy, information, contrast)

    totals = np.unique(np.round(len(trials) * _GROWTH))
    gained = slope * (totals - len(trials))
    doubt = np.exp(0.35 + 0.6 / (0.4 + now))
    # Dimensions that a young fit has yet to find can only slow the rise.
    low = now / doubt + gained / (_SLOPE_FACTOR + 0.3 * youth)
    high = now * doubt + gained * _SLOPE_FACTOR
    qualities = quality_of(np.log([now + gained, low, high])).T.tolist()
    curve = [
        Point(judgments=int(total), quality=quality, low=lowest, high=highest)
        for total, (quality, lowest, highest) in zip(totals, qualities, strict=True)
    ]
    return Forecast(now=curve[0], curve=curve)


def _posterior_odds(model: Model, rng: np.random.Generator) -> tuple[float, float]:
    """Similarities' variance between pairs over that within one, and over their mean square."""
    n_stimuli = len(model.stimuli)
    first = rng.integers(n_stimuli, size=_PAIRS)
    second = (first + rng.integers(1, n_stimuli, size=_PAIRS)) % n_stimuli
    moments = []
    for member, (mean, sd) in enumerate(zip(model.mean, model.sd, strict=True)):
        # Widening is for whole regions moving together, which leaves near pairs as they are.
        widening = model.records[member].widening if model.records else 1
        gap, spread = mean[first] - mean[second], np.hypot(sd[first], sd[second]) / widening
        noise = rng.standard_normal((_DRAWS, *gap.shape), dtype=np.float32)
        draws = similarity_at(np.linalg.norm(gap + spread * noise, axis=2)).astype(np.float64)
        moments.append([draws.var(axis=0, ddof=1).mean(), draws.var(), np.square(draws).mean()])
    within, total, square = np.mean(moments, axis=0) + 1e-100
    return float(np.clip(total / within - 1, 1e-3, 1e6)), float(total / square)


def _random_information(
    model: Model, trials: Trials, choose: int, rng: np.random.Generator
) -> float:
    """The mean trace of the Fisher information of random trials shaped like the latest ones."""
    references = round(float((trials.references[-_TRIALS:] >= 0).sum(axis=1).mean()))
    rows = rng.permutation(len(model.stimuli))[:_TRIALS]
    sd = model.sd[0, rows]
    draw: Floats = model.mean[0, rows] + sd * rng.standard_normal(sd.shape, dtype=np.float32)
    random = random_trials(len(rows), _TRIALS, references, rng)
    information = fisher_information(
        positions_of(draw, np.zeros_like(sd), rng),
        random.query,
        random.references,
        np.ones(_TRIALS, dtype=np.float32),
        choose,
    )
    return float(np.trace(information, axis1=1, axis2=2).sum() / _TRIALS)
