import numpy as np
import pytest
from scipy.stats import spearmanr

from similis.evaluation.bootstrap import SessionBootstrap, spearman, summarise


def width(session, right):
    ones = np.ones(len(right))
    resampler = SessionBootstrap(np.asarray(session), np.random.default_rng(0))
    estimate, (low, high) = summarise(resampler.ratio(right, ones, ones > 0))
    assert estimate == pytest.approx(right.mean())
    return high - low


@pytest.mark.parametrize("sessions", [200, 6000])
def test_an_interval_is_as_wide_as_its_sessions_make_it_however_long_they_are(sessions):
    outcomes = np.random.default_rng(1).random(sessions) < 0.5

    found = width(np.repeat(np.arange(sessions), 10), np.repeat(outcomes, 10))

    assert found == pytest.approx(2 * 1.96 * 0.5 / np.sqrt(sessions), rel=0.1)


def test_judgments_without_a_session_stand_alone():
    outcomes = np.random.default_rng(1).random(900) < 0.5

    assert width(np.full(900, -1), outcomes) == pytest.approx(2 * 1.96 * 0.5 / 30, rel=0.1)


def test_one_session_has_no_interval_and_no_judgment_no_estimate():
    resampler = SessionBootstrap(np.zeros(40, dtype=int), np.random.default_rng(0))
    right, total = np.tile([1, 0, 1, 1], 10), np.ones(40)

    assert summarise(resampler.ratio(right, total, total > 0)) == (0.75, None)
    assert summarise(resampler.ratio(right, total, total < 0)) == (None, None)


def test_two_trials_have_no_interval():
    resampler = SessionBootstrap(np.arange(2), np.random.default_rng(0))

    assert (
        summarise(resampler.ratio(np.array([9, 10]), np.full(2, 13), np.ones(2, bool)))[1] is None
    )


@pytest.mark.parametrize("sessions", [2, 3, 8])
def test_the_interval_of_a_few_sessions_holds_the_truth_about_as_often_as_it_claims(sessions):
    rng, session, held = np.random.default_rng(0), np.arange(30 * sessions) // 30, 0
    resampler, total = SessionBootstrap(session, rng), np.full(len(session), 13)
    for _ in range(400):
        right = rng.binomial(13, rng.uniform(0.6, 0.8, sessions)[session])
        low, high = summarise(resampler.ratio(right, total, total > 0))[1]
        held += low <= 0.7 <= high

    assert 0.88 < held / 400 < 0.99


def test_spearman_is_scipys_and_its_interval_holds_it():
    rng, pairs = np.random.default_rng(0), np.array(np.triu_indices(30, 1))
    one = rng.normal(size=pairs.shape[1]).round(1)
    columns = np.stack([one, np.exp(one + rng.normal(size=len(one))), np.ones(len(one))])

    related, constant = map(summarise, spearman(columns, [(0, 1), (0, 2)], pairs, rng))

    assert related[0] == pytest.approx(spearmanr(columns[0], columns[1]).statistic)
    assert related[1][0] < related[0] < related[1][1]
    assert constant == (None, None)
