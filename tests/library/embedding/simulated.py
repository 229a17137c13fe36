"""Known embeddings and simulated answers to them, made without the code under test."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from similis.embedding.model import Model
from similis.embedding.results.pairs import expected_similarity
from similis.judgments.arrays import ODD_ONE_OUT, Judgments, pad_columns


def names(count):
    return tuple(f"image {number:03}" for number in range(count))


def truth(count, dimensions, seed=0, scale=0.2):
    return np.random.default_rng(seed).normal(scale=scale, size=(count, dimensions))


def simulate(points, count, seed=0, shown=8, ranked=2, sensitivity=1.0):
    """Sorting log similarities plus Gumbel noise samples Luce's rule exactly."""
    rng = np.random.default_rng([seed, count])
    items = np.argsort(rng.random((count, len(points))), axis=1)[:, : shown + 1]
    distances = np.linalg.norm(points[items[:, 1:]] - points[items[:, :1]], axis=2)
    utility = -10 * np.reshape(sensitivity, (-1, 1)) * distances + rng.gumbel(size=distances.shape)
    choices = np.argsort(-utility, axis=1)[:, :ranked]
    weight, session = np.ones(count), np.full(count, -1)
    return Judgments(names(len(points)), items[:, 0], items[:, 1:], choices, weight, session)


def in_sessions(judgments, length=40):
    return replace(judgments, session=np.arange(len(judgments)) // length)


def odd_one_out(points, count, seed=0):
    """Simulated answers that keep a pair together in proportion to exp(-10 x distance)."""
    rng = np.random.default_rng([seed, count])
    items = np.argsort(rng.random((count, len(points))), axis=1)[:, :3]
    kept = np.linalg.norm(points[items[:, [1, 0, 0]]] - points[items[:, [2, 2, 1]]], axis=2)
    odd = (-10 * kept + rng.gumbel(size=kept.shape)).argmax(axis=1)[:, None]
    alike = np.ones(count)
    return Judgments(
        names(len(points)), items[:, 0], items[:, 1:], odd, alike, -alike, ODD_ONE_OUT * alike
    )


def certain(points):
    return Model(names(len(points)), points[None], 0 * points[None])


def true_similarities(points):
    return expected_similarity(certain(points), *np.triu_indices(len(points), 1))[0]


def agreement(model, points):
    """Pearson's r between the true similarities and the model's, for the first stimuli."""
    fitted = expected_similarity(model, *np.triu_indices(len(points), 1)).mean(axis=0)
    return np.corrcoef(fitted, true_similarities(points))[0, 1]


@st.composite
def any_judgments(draw, stimuli=12):
    """Judgments of every shape and rule, with weights and sessions."""
    rows = []
    for _ in range(draw(st.integers(1, 12))):
        shown = draw(st.integers(2, 8))
        query, *references = draw(st.permutations(range(stimuli)))[: shown + 1]
        choices = draw(st.permutations(range(shown)))[: draw(st.integers(1, shown - 1))]
        weight, session = draw(st.floats(0.125, 2)), draw(st.integers(-1, 2))
        if odd := shown == 2 and draw(st.booleans()):
            choices = [draw(st.integers(0, 2))]
        padded = pad_columns([references], 8)[0], pad_columns([choices], 7)[0]
        rows.append((query, *padded, weight, session, ODD_ONE_OUT * odd))
    return Judgments(names(stimuli), *map(np.array, zip(*rows, strict=True)))
