"""Simulated judgments, and the slow, obvious reading of them that results are checked against."""

import numpy as np
from hypothesis import strategies as st

from similis.judgments.arrays import ODD_ONE_OUT, Judgments, pad_columns


def simulated(names, points, count, seed=0, references=8, choose=2, session_length=20):
    """Judgments by Luce's rule: Gumbel noise on log similarities gives a ranking."""
    rng = np.random.default_rng(seed)
    shown = np.argsort(rng.random((count, len(names))), axis=1)[:, : references + 1]
    gaps = np.linalg.norm(points[shown[:, :1]] - points[shown[:, 1:]], axis=2)
    choices = np.argsort(10 * gaps - rng.gumbel(size=gaps.shape), axis=1)[:, :choose]
    sessions = np.arange(count) // session_length
    return Judgments(names, shown[:, 0], shown[:, 1:], choices, np.ones(count), sessions)


def odd_ones_out(names, points, count, seed=0):
    """Judgments that keep the closest pair of three, without fail."""
    shown = np.argsort(np.random.default_rng(seed).random((count, len(names))), axis=1)[:, :3]
    gaps = np.linalg.norm(points[shown[:, [1, 0, 0]]] - points[shown[:, [2, 2, 1]]], axis=2)
    ones, odd = np.ones(count), gaps.argmin(axis=1)[:, None]
    return Judgments(names, shown[:, 0], shown[:, 1:], odd, ones, -ones, ODD_ONE_OUT * ones)


def triplets_of(judgments):
    """Each judgment's (query, near, far) triplets."""
    for query, references, choices in zip(
        judgments.query, judgments.references, judgments.choices, strict=True
    ):
        left, found = [shown for shown in references if shown >= 0], []
        for choice in choices[choices >= 0]:
            left.remove(references[choice])
            found += [(query, references[choice], other) for other in left]
        yield found


@st.composite
def any_judgments(draw, stimuli=12):
    """A few judgments of every shape from 2-rank-1 to 8-rank-8."""
    shown, chosen = [], []
    for _ in range(draw(st.integers(1, 6))):
        references = draw(st.integers(2, 8))
        shown.append(pad_columns([draw(st.permutations(range(stimuli)))[: references + 1]], 9))
        order = draw(st.permutations(range(references)))
        chosen.append(pad_columns([order[: draw(st.integers(1, references))]], 8))
    shown, names = np.vstack(shown), [f"{number}.jpg" for number in range(stimuli)]
    ones = np.ones(len(shown))
    return Judgments(names, shown[:, 0], shown[:, 1:], np.vstack(chosen), ones, -ones)
