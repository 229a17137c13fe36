import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from similis.embedding.inference import arithmetic
from similis.embedding.inference.blocks import make_blocks
from similis.embedding.inference.likelihood import gradients, information
from similis.embedding.results.scoring import predictive_losses
from similis.errors import SimilisError
from similis.judgments.arrays import ODD_ONE_OUT, Judgments
from tests.library import oracle
from tests.library.embedding.simulated import any_judgments, certain, names, truth


def single(array):
    return np.asarray(array, dtype=np.float32)


def one_trial(shown, outcomes):
    count = len(outcomes)
    references = np.tile(np.arange(1, shown + 1), (count, 1))
    return Judgments(
        names(shown + 1), np.zeros(count), references, outcomes, np.ones(count), np.full(count, -1)
    )


@pytest.mark.parametrize(("shown", "ranked"), [(2, 1), (3, 2), (5, 4), (8, 1), (8, 2), (8, 3)])
def test_every_outcome_has_the_probability_that_enumeration_gives(shown, ranked):
    points = single(truth(shown + 1, 3))
    expected = oracle.outcome_probabilities(points, 0, range(1, shown + 1), ranked)
    judgments = one_trial(shown, list(expected))

    losses = predictive_losses(certain(points), judgments, draws=4)

    assert np.exp(-losses) == pytest.approx(list(expected.values()), rel=1e-4)
    assert np.exp(-losses).sum() == pytest.approx(1, rel=1e-5)


def test_every_odd_one_has_the_probability_that_enumeration_gives():
    points, alike = single(truth(3, 2)), np.ones(3)
    judgments = Judgments(
        names(3), 2 * alike, [[0, 1]] * 3, [[0], [1], [2]], alike, -alike, ODD_ONE_OUT * alike
    )

    chances = np.exp(-predictive_losses(certain(points), judgments, draws=4))

    expected = [oracle.odd_probability(points, [2, 0, 1], odd) for odd in range(3)]
    assert chances == pytest.approx(expected, rel=1e-4)


@settings(max_examples=30)
@given(any_judgments(), st.sampled_from([1, 3, 4, 7, 9, 16, 17]))
def test_the_gradients_match_the_oracle(judgments, dimensions):
    blocks, rows, judged, *_ = make_blocks(judgments, np.random.default_rng(0))
    points, session = truth(12, dimensions), np.empty(len(judgments), dtype=int)
    session[rows[rows >= 0]] = blocks.session[rows >= 0]
    logs = np.linspace(-0.4, 0.4, session.max() + 1)

    def chance(points, row, sensitivity):
        query, references = judgments.query[row], judgments.references[row]
        if judgments.rule[row] == ODD_ONE_OUT:
            items = [query, *references[:2]]
            return oracle.odd_probability(points, items, judgments.choices[row, 0], sensitivity)
        choices = judgments.choices[row]
        return oracle.rank_probability(points, query, references, choices, sensitivity)

    def expected(points, logs):
        chances = [chance(points, *each) for each in enumerate(np.exp(logs)[session])]
        return judgments.weight @ np.log(chances)

    forces, slopes = gradients(single(points[judged]), single(np.exp(logs)), blocks)

    by_point = approx_fprime(points.ravel(), lambda flat: expected(flat.reshape(12, -1), logs))
    assert forces == pytest.approx(by_point.reshape(12, -1)[judged], abs=5e-3)
    by_log = approx_fprime(logs, lambda x: expected(points, x))
    assert slopes[1:] == pytest.approx(by_log[1:], abs=5e-3)


def test_a_references_information_is_the_expected_square_of_its_score():
    points = truth(5, 2, scale=0.1)
    expected, found = np.zeros(5), np.zeros(5)
    for outcome in range(4):

        def log_probability(flat, outcome=outcome):
            return math.log(oracle.rank_probability(flat.reshape(5, 2), 0, range(1, 5), [outcome]))

        chance = math.exp(log_probability(points))
        score = approx_fprime(points.ravel(), log_probability).reshape(5, 2)
        expected += chance * (score**2).sum(axis=1)
        blocks = make_blocks(one_trial(4, [[outcome]]), np.random.default_rng(0)).blocks
        found += chance * information(single(points), single([1]), blocks).stimulus

    assert found[1:] == pytest.approx(expected[1:], rel=1e-3)


def test_a_distant_query_and_coincident_points_stay_finite():
    points, judgments = single([[50, 0], [0, 0], [0, 0], [0.1, 0]]), one_trial(3, [[0]])
    blocks = make_blocks(judgments, np.random.default_rng(0)).blocks

    far, together = (predictive_losses(certain(z), judgments)[0] for z in (points, 0 * points))

    assert (far, together) == pytest.approx([math.log(2 + math.e), math.log(3)], rel=1e-3)
    assert np.isfinite([gradients(z, single([1]), blocks)[0] for z in (points, 0 * points)]).all()


@pytest.mark.parametrize("choices", [[[0, 0]], [[5, 0]], [[-1, -1]]])
def test_impossible_choices_are_refused(choices):
    with pytest.raises(SimilisError, match="Judgment 1 needs"):
        make_blocks(one_trial(3, choices), np.random.default_rng(0))


@given(st.floats(0, 7.5, width=32))
def test_the_compiled_similarity_is_the_kernel(distance):
    assert arithmetic.similarity(np.float32(distance)) == pytest.approx(
        math.exp(-10 * distance), rel=2e-5, abs=0
    )
