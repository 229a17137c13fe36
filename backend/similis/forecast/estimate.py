"""Forecasts a study's quality from its judgments and model."""

import numpy as np

from similis.embedding.convergence import sample_pairs
from similis.embedding.model import Model
from similis.embedding.pairs import expected_similarity
from similis.forecast.outlook import Forecast, Point, log_odds, quality_of
from similis.judgments.arrays import Judgments


def make_forecast(model: Model, judgments: Judgments, strategy: str = "auto") -> Forecast:
    """How good `model` is, and how good further judgments chosen by `strategy` would make it."""
    pairs = sample_pairs(len(model.stimuli), 0)
    drawn = model.mean[0] + model.sd[0] * np.random.default_rng(0).standard_normal(
        model.sd[0].shape
    )
    possible = np.exp(-10 * np.linalg.norm(drawn[pairs[0]] - drawn[pairs[1]], axis=1))
    now = log_odds(np.corrcoef(possible, expected_similarity(model, *pairs)[0])[0, 1])
    curve = [
        Point(
            judgments=round(len(judgments) * growth),
            quality=float(quality_of(now + np.log(growth))),
            low=float(quality_of(now + np.log(growth) - 0.4)),
            high=float(quality_of(now + np.log(growth) + 0.4)),
        )
        for growth in 2 ** np.arange(0, 6.5, 0.5)
    ]
    return Forecast(now=curve[0], curve=curve)
