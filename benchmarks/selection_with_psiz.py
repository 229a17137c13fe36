"""Scores candidate trials with PsiZ. `selection_speed.py` runs this in PsiZ's own environment."""

import json
import sys
import time

import numpy as np
import psiz
import tensorflow as tf
from fit_with_psiz import RankModel

DRAWS = 96
SECONDS_A_BATCH_SIZE = 3


def member(mean, sd):
    model = RankModel(*mean.shape, judgments=1)
    # The posterior alone, or every call would also pay for the KL term of training.
    model.percept = model.percept.posterior
    model(np.arange(1, 10)[None])
    model.percept.loc.assign(np.vstack([mean[:1], mean]))
    model.percept.untransformed_scale.assign(np.log(np.expm1(np.vstack([sd[:1], sd]))))
    return model


arrays = np.load(sys.argv[1])
members = list(map(member, arrays["mean"], arrays["sd"]))
gain = tf.function(
    lambda trials: psiz.keras.ops.ig_model_categorical(members, trials, DRAWS // len(members))
)
rates = {}
for batch in (64, 256, 1024):
    shown = np.random.default_rng(0).choice(len(arrays["stimulus"]), (batch, 9), replace=False)
    trials = tf.constant(shown + 1, dtype=tf.int32)
    assert gain(trials).numpy().mean() > 0.01
    started, scored = time.perf_counter(), 0
    while time.perf_counter() - started < SECONDS_A_BATCH_SIZE:
        scored += len(gain(trials).numpy())
    rates[batch] = scored / (time.perf_counter() - started)
print(json.dumps(rates))
