"""Scores given points on exported arrays. `interchange.py` runs this in PsiZ's own environment."""

import json
import re
import sys

import keras
import numpy as np
import psiz
from keras.initializers import Constant
from psiz.keras import layers

arrays_file, points_file = sys.argv[1:]
arrays, points = np.load(arrays_file), np.load(points_file)
table = np.vstack([np.zeros_like(points[:1]), points])
percept = keras.layers.Embedding(*table.shape, weights=[table], mask_zero=True)
proximity = layers.Minkowski(
    rho_initializer=Constant(2.0),
    w_initializer=Constant(1.0),
    activation=layers.ExponentialSimilarity(
        beta_initializer=Constant(10.0),
        tau_initializer=Constant(1.0),
        gamma_initializer=Constant(0.0),
    ),
)

losses = {}
for shape in filter(None, (re.fullmatch(r"(given\d+rank(\d+))_outcome", key) for key in arrays)):
    name, choose = shape[1], int(shape[2])
    content = psiz.data.Rank(arrays[f"{name}_stimulus_set"], n_select=choose)
    outcome = psiz.data.SparseCategorical(
        arrays[f"{name}_outcome"],
        depth=content.n_outcome,
        sample_weight=arrays[f"{name}_sample_weight"],
    )
    dataset = psiz.data.Dataset([content, outcome]).export()
    [(inputs, answers, _)] = dataset.batch(content.n_sample)
    shown = percept(inputs[f"{name}_stimulus_set"])
    predicted = layers.SoftRank(n_select=choose)(proximity([shown[:, :1], shown[:, 1:]]))
    losses[name] = -np.log(np.sum(answers * predicted, axis=1, dtype=float))

trials = {name: len(values) for name, values in losses.items()}
print(json.dumps({"trials": trials, "loss": np.concatenate(list(losses.values())).mean()}))
