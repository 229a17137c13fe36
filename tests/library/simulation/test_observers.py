from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from similis.errors import SimilisError
from similis.judgments.arrays import PAD, Trials
from similis.simulation.observers import answer
from tests.library import oracle

TRUTH = np.random.default_rng(0).normal(0, 0.07, (9, 2))


@pytest.mark.parametrize(("shown", "choose", "sensitivity"), [(8, 2, 1), (4, 3, 1.5), (3, 1, 0)])
def test_answers_follow_the_choice_model(shown, choose, sensitivity):
    references = list(range(1, shown + 1))
    trials = Trials(np.zeros(40_000), np.tile(references, (40_000, 1)))
    choices = answer(TRUTH, trials, choose, np.random.default_rng(0), sensitivity)
    seen = Counter(map(tuple, choices.tolist()))
    expected = oracle.outcome_probabilities(TRUTH * sensitivity, 0, references, choose)
    assert seen.keys() == expected.keys()
    assert chisquare([seen[k] for k in seen], [40_000 * expected[k] for k in seen]).pvalue > 0.01


def test_a_short_trial_is_ranked_as_far_as_it_goes():
    choices = answer([[0.0], [9.0], [0.1]], Trials([0], [[1, 2]]), 2, np.random.default_rng(0))
    assert choices.tolist() == [[1, PAD]]


def test_a_stimulus_without_coordinates_is_refused():
    with pytest.raises(SimilisError, match="no true coordinates"):
        answer(TRUTH, Trials([0], [[1, 9]]), 1, np.random.default_rng(0))
