import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similis.selection.information_gain import information_gain, similarity_draws
from tests.library import oracle


def entropy(probabilities):
    return -sum(p * math.log(p) for p in probabilities if p > 0)


def brute_force_gain(draws, references, choose):
    """`draws` is (members, draws, n, d) positions, and stimulus 0 the query."""
    gains = []
    for member in draws:
        tables = [
            list(oracle.outcome_probabilities(points.tolist(), 0, references, choose).values())
            for points in member
        ]
        gains.append(entropy(np.mean(tables, axis=0)) - np.mean([entropy(t) for t in tables]))
    return np.mean(gains)


def both_gains(references, choose, members, draws, scale, sd, seed):
    rng = np.random.default_rng(seed)
    mean = rng.normal(0, scale, (members, 11, 3)).astype(np.float32)
    spread = rng.uniform(0, sd, mean.shape).astype(np.float32)
    noise = rng.standard_normal((11, members, 3, draws), dtype=np.float32)
    positions = mean[:, None] + spread[:, None] * noise.transpose(1, 3, 0, 2)
    candidates = np.array([rng.permutation(10)[:references] for _ in range(2)], dtype=np.int32)
    similarities = similarity_draws(mean, spread, 0, np.arange(1, 11), noise)
    expected = [brute_force_gain(positions, row + 1, choose) for row in candidates]
    return information_gain(similarities, candidates, choose), expected


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    shape=st.sampled_from([(2, 1), (3, 1), (3, 2), (5, 4), (6, 3), (8, 1), (8, 2)]),
    members=st.integers(1, 3),
    draws=st.integers(1, 40),
    scale=st.sampled_from([0.02, 0.15, 0.8]),
    sd=st.sampled_from([0.0, 0.05, 0.3]),
    seed=st.integers(0, 1000),
)
def test_gain_matches_enumeration_of_every_outcome(shape, members, draws, scale, sd, seed):
    gain, expected = both_gains(*shape, members, draws, scale, sd, seed)
    assert gain == pytest.approx(expected, abs=5e-5)


def test_gain_matches_enumeration_at_the_papers_size():
    gain, expected = both_gains(8, 2, members=3, draws=32, scale=0.15, sd=0.1, seed=0)
    assert min(expected) > 0.1
    assert gain == pytest.approx(expected, abs=2e-5)


def test_disagreement_between_certain_members_is_worth_nothing():
    gain, _ = both_gains(8, 2, members=3, draws=32, scale=0.15, sd=0.0, seed=0)
    assert gain == pytest.approx([0, 0], abs=2e-5)
