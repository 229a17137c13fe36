from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chisquare

from similis.selection.information_gain import information_gain, similarity_draws
from similis.selection.paper import draw_candidates, draw_queries
from similis.selection.plan import plan_selection, select_trials
from similis.selection.sizes import neighbour_count
from tests.library.selection.models import make_model

NEVER_ASKED = np.empty(0, dtype=np.int32)


def test_references_are_drawn_in_proportion_without_replacement():
    weights = np.array([8, 1, 4, 2, 0.5], dtype=np.float32)
    expected = Counter()
    for order in permutations(range(5), 3):
        drawn = weights[list(order)].astype(float)
        expected[tuple(sorted(order))] += np.prod(drawn / (15.5 - np.cumsum(drawn) + drawn))
    rows = draw_candidates(weights, np.random.default_rng(0).random((50_000, 3)))
    seen = Counter(map(tuple, rows.tolist()))
    assert seen.keys() == expected.keys()
    assert chisquare([seen[k] for k in seen], [50_000 * expected[k] for k in seen]).pvalue > 0.01


def test_queries_favour_uncertain_stimuli_that_were_seldom_asked():
    model = make_model(3000, sd=np.repeat([0.02, 0.08, 0.08], 1000))
    asked = np.tile(np.arange(2000, 3000, dtype=np.int32), 3)
    queries = draw_queries(model, asked, 300, np.random.default_rng(0))
    assert len(set(queries)) == 300
    assert np.bincount(queries // 1000) == pytest.approx([50, 200, 50], abs=20)


def test_a_small_study_reuses_queries_evenly():
    queries = draw_queries(make_model(10), NEVER_ASKED, 25, np.random.default_rng(0))
    assert sorted(np.bincount(queries)) == [2] * 5 + [3] * 5


def test_the_papers_round_has_828_queries_and_828_confirmations():
    plan = plan_selection(make_model(50_000), 3312, strategy="paper")
    assert len(set(plan.queries)) == len(set(plan.confirmations)) == 828


def test_active_trials_are_all_neighbours_and_confirmations_have_two():
    model = make_model(500, sd=1e-4)
    chosen = select_trials(model, plan_selection(model, 80, strategy="paper"))
    points = model.mean[0]
    distances = np.linalg.norm(points[chosen.trials.query, None] - points, axis=2)
    ranks = np.take_along_axis(distances.argsort().argsort(), chosen.trials.references, axis=1)
    near = (ranks <= neighbour_count(500, 8)).sum(axis=1)
    assert Counter(zip(chosen.origin, near, strict=True)) == {
        ("active", 8): 60,
        ("confirmation", 2): 20,
    }


@pytest.mark.parametrize("choose", [1, 2, 3])
def test_kept_trials_gain_more_than_most_candidates(choose):
    rng = np.random.default_rng(0)
    model = make_model(16, sd=rng.uniform(0.01, 0.1, 16))
    chosen = select_trials(model, plan_selection(model, 4, strategy="paper", choose=choose))
    active = chosen.trials.subset(chosen.origin == "active")
    noise = rng.standard_normal((17, 3, 3, 256), dtype=np.float32)
    draws = similarity_draws(model.mean, model.sd, active.query[0], np.arange(16), noise)
    weights = draws.mean(axis=(1, 2)) * (np.arange(16) != active.query[0])
    rivals = information_gain(draws, draw_candidates(weights, rng.random((300, 8))), choose)
    assert len({frozenset(row) for row in active.references}) == 3
    assert information_gain(draws, active.references, choose).min() > np.quantile(rivals, 0.85)
