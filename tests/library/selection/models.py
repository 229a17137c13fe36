"""Small models with known shapes, for tests that need no fit."""

from dataclasses import replace

import numpy as np

from similis.embedding.model import Model
from similis.selection.random_trials import random_trials


def make_model(n_stimuli, dimensions=3, members=3, sd=0.04, scale=0.15, seed=0):
    """Members agree on the means. `sd` is one number or one a stimulus."""
    points = np.random.default_rng(seed).normal(0, scale, (n_stimuli, dimensions))
    mean = np.stack([points] * members)
    spread = np.broadcast_to(np.reshape(sd, (-1, 1)), mean.shape)
    return Model([f"s{index}" for index in range(n_stimuli)], mean, spread)


def shown(trials):
    """(T, 9): each trial's query and references."""
    return np.column_stack([trials.query, trials.references])


def with_history(model, count):
    """The model as if it had been fitted on `count` random trials."""
    trials = random_trials(len(model.stimuli), count, 8, np.random.default_rng(0))
    return replace(model, trials=trials, trial_weight=np.ones(count, dtype=np.float32))
