import json
import multiprocessing
from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from scipy.spatial.distance import pdist

import similis
from similis.embedding.ensemble import combine, fit_member, plan_ensemble
from similis.embedding.folds import assign_folds
from similis.embedding.pairs import summarise_pairs
from similis.errors import SimilisError
from similis.judgments.arrays import Judgments
from similis.judgments.frames import to_frame
from similis.selection.random_trials import random_trials
from similis.simulation.observers import answer
from similis.simulation.truth import invent_truth
from tests.library.embedding.simulated import (
    agreement,
    any_judgments,
    in_sessions,
    names,
    simulate,
    truth,
)

POINTS = truth(40, 2)
JUDGMENTS = simulate(POINTS, 1500)


@pytest.fixture(scope="module")
def model():
    return similis.fit(JUDGMENTS, dimensions=2)


def test_the_truth_is_recovered_at_its_own_scale(model):
    assert agreement(model, POINTS) > 0.97
    for mean in model.mean:
        assert pdist(mean).mean() == pytest.approx(pdist(POINTS).mean(), rel=0.1)
    assert model.records[0].prior_scale == pytest.approx([0.2] * 2, rel=0.35)
    assert (model.cutoff, model.features, len(model.trials)) == (1500, None, 1500)


def test_members_differ_and_hold_out_different_twentieths(model):
    folds = [record.fold for record in model.records]

    assert len(set(folds)) == 3
    assert np.bincount(assign_folds(JUDGMENTS))[folds] == pytest.approx([75] * 3, abs=30)
    assert not np.allclose(model.mean[0], model.mean[1], atol=0.01)


def test_held_out_answers_do_not_reach_a_member(model):
    held = assign_folds(JUDGMENTS) == model.records[0].fold
    spoilt = replace(JUDGMENTS, choices=np.where(held[:, None], [7, 6], JUDGMENTS.choices))

    member = similis.fit(spoilt, dimensions=2, members=1)

    np.testing.assert_array_equal(member.mean[0], model.mean[0])
    assert member.heldout_loss[0] > model.heldout_loss[0] + 1


def test_a_trial_keeps_its_fold_however_the_study_grows_or_is_ordered():
    reordered = replace(JUDGMENTS, references=JUDGMENTS.references[:, ::-1])
    grown = Judgments.concatenate([simulate(truth(50, 2), 100), reordered]).over(names(60)[::-1])

    np.testing.assert_array_equal(assign_folds(grown)[100:], assign_folds(JUDGMENTS))


def test_the_best_two_resume_and_the_worst_restarts(model):
    more = Judgments.concatenate([JUDGMENTS, simulate(POINTS, 200)])
    best = sorted(np.argsort(model.heldout_loss)[:2])

    after = similis.fit(more, previous=model, seed=1)

    assert [record.resumed for record in after.records] == [True, True, False]
    assert [record.fold for record in after.records[:2]] == [model.records[i].fold for i in best]
    assert len({record.fold for record in after.records}) == 3
    assert np.abs(after.mean[:2] - model.mean[best]).mean() < 0.04


def test_resuming_finds_dimensions_that_few_judgments_could_not_show():
    points = truth(120, 5, scale=0.15)
    judgments, model = simulate(points, 4000), None
    for count in (150, 500, 4000):
        model = similis.fit(judgments.subset(slice(count)), 5, members=1, previous=model)

    assert model.records[0].resumed
    assert agreement(model, points) > agreement(similis.fit(judgments, 5, members=1), points) - 0.02


def test_added_stimuli_are_fitted_and_unjudged_ones_get_the_prior(model):
    points = np.vstack([POINTS, truth(5, 2, seed=1)])
    more = Judgments.concatenate([JUDGMENTS, simulate(points, 600)]).over(names(47))

    after = similis.fit(more, members=1, previous=model)

    assert after.stimuli == names(47)
    assert agreement(after, points) > 0.95
    assert not after.mean[0, 45:].any()
    np.testing.assert_allclose(after.sd[0, 46], after.records[0].prior_scale, rtol=1e-5)


@pytest.mark.parametrize("dimensions", [2, 6])
def test_dimensionality_is_chosen_by_held_out_loss(dimensions):
    judgments = simulate(truth(50, dimensions, scale=0.17), 5000)

    assert dimensions <= plan_ensemble(judgments)["members"][0]["dimensions"] <= dimensions + 2


@pytest.mark.parametrize(
    ("count", "dimensions", "size", "seed"), [(60, 2, 2000, 0), (100, 3, 3000, 1)]
)
def test_a_fit_that_bends_into_a_spare_dimension_does_not_hide_the_true_number(
    count, dimensions, size, seed
):
    rng = np.random.default_rng(seed)
    trials = random_trials(count, size, 8, rng)
    choices = answer(invent_truth(count, dimensions, seed), trials, 2, rng)
    alike = np.ones(size)
    judgments = Judgments(names(count), trials.query, trials.references, choices, alike, -alike)

    assert plan_ensemble(judgments)["members"][0]["dimensions"] == dimensions


def test_dimensionality_is_chosen_again_once_the_study_has_grown_by_half():
    judgments = simulate(truth(50, 6, scale=0.17), 5000)
    early = similis.fit(judgments.subset(slice(100)), members=1)

    soon = plan_ensemble(judgments.subset(slice(140)), previous=early)
    late = plan_ensemble(judgments, previous=early)

    assert (soon["members"][0]["dimensions"], soon["dimensions_chosen_at"]) == (
        early.dimensions,
        100,
    )
    assert (
        late["members"][0]["dimensions"] >= 6 > early.dimensions,
        late["dimensions_chosen_at"],
    ) == (
        True,
        5000,
    )
    assert [member["resumes"] for member in late["members"]] == [None] * 3


def test_mixed_shapes_and_repeats_are_fitted_together():
    shapes = [(2, 1), (4, 3), (6, 1), (8, 2)]
    parts = [simulate(POINTS, 400, shown=shown, ranked=ranked) for shown, ranked in shapes]

    model = similis.fit(Judgments.concatenate([*parts, parts[0]]), dimensions=2, members=1)

    assert agreement(model, POINTS) > 0.93


def test_weights_decide_between_conflicting_judgments():
    other = truth(40, 2, seed=5)
    slight = replace(simulate(other, 1500, seed=1), weight=np.full(1500, 0.02))

    model = similis.fit(Judgments.concatenate([JUDGMENTS, slight]), dimensions=2, members=1)

    assert agreement(model, POINTS) > 0.95


def test_weight_zero_and_catch_trials_change_nothing(model):
    noise = replace(simulate(truth(40, 2, seed=5), 300), weight=np.zeros(300))
    catch = replace(JUDGMENTS, query=JUDGMENTS.references[:, 0]).subset(slice(50))

    padded = similis.fit(Judgments.concatenate([noise, JUDGMENTS, catch]), dimensions=2, members=1)

    np.testing.assert_array_equal(padded.mean[0], model.mean[0])


def test_sloppy_sessions_count_less():
    points = truth(60, 3)
    careful = np.arange(2400) // 40 % 2
    judgments = simulate(points, 2400, sensitivity=careful)

    def error(model):
        return 1 - np.corrcoef(pdist(model.mean[0]), pdist(points))[0, 1]

    told = similis.fit(in_sessions(judgments), dimensions=3, members=1)
    untold = similis.fit(judgments, dimensions=3, members=1)
    even = similis.fit(in_sessions(simulate(points, 2400)), dimensions=3, members=1)

    assert error(told) < 0.6 * error(untold)
    assert told.sensitivity_spread > 0.5 > 0.15 > even.sensitivity_spread
    assert untold.sensitivity_spread == 0


@pytest.mark.parametrize("seed", [3, 4])
def test_a_session_of_two_answers_does_not_run_away_with_the_others_sensitivity(seed):
    careful = np.arange(402) // 40 % 4 != 1
    judgments = in_sessions(simulate(truth(200, 6, seed), 402, seed, sensitivity=careful))

    assert similis.fit(judgments, 6, members=1).sensitivity_spread < 0.6


@pytest.mark.parametrize(
    ("count", "dimensions", "scale", "judgments"),
    [(100, 3, 0.15, 3000), (50, 2, 0.5, 3000), (150, 8, 0.15, 1200)],
)
def test_ninety_percent_intervals_cover_true_distances(count, dimensions, scale, judgments):
    covered = []
    for seed in range(3):
        points = truth(count, dimensions, seed, scale)
        model = similis.fit(simulate(points, judgments, seed), dimensions, members=1)
        summary = summarise_pairs(model, *np.triu_indices(count, 1))
        covered.append(
            (summary.distance_low < pdist(points)) & (pdist(points) < summary.distance_high)
        )

    assert 0.85 < np.mean(covered) < 0.95


def test_a_young_embedding_keeps_its_size_however_often_it_resumes():
    points, model = truth(150, 6, scale=0.17), None
    judgments = simulate(points, 450)
    for seed in range(6):
        model = similis.fit(judgments, 6, members=1, previous=model, seed=seed)

    fitted = summarise_pairs(model, *np.triu_indices(150, 1)).distance
    assert fitted.mean() == pytest.approx(pdist(points).mean(), rel=0.2)


@settings(max_examples=8)
@given(any_judgments())
def test_a_handful_of_judgments_gives_a_humble_model(judgments):
    model = similis.fit(judgments, members=1)

    assert np.abs(model.mean).max() < 1
    assert 0.03 < np.median(model.sd) < 0.4


def test_one_trial_repeated_is_trained_on_rather_than_held_out():
    count = 300
    unanimous = Judgments(
        "abc", [0] * count, [[1, 2]] * count, [[0]] * count, [1] * count, [-1] * count
    )

    model = similis.fit(unanimous, members=1, dimensions=1)

    assert model.heldout_loss == [None]
    assert similis.score(model, unanimous)["log_loss"] < 0.15
    plans = [plan_ensemble(unanimous, members=19, seed=seed)["members"] for seed in range(3)]
    assert assign_folds(unanimous)[0] not in {member["fold"] for plan in plans for member in plan}


def test_the_result_depends_on_the_seed_but_not_on_threads(monkeypatch):
    judgments = in_sessions(simulate(POINTS, 56_000, shown=2, ranked=1))

    def fit(threads, seed):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        model = similis.fit(judgments, dimensions=2, members=1, seed=seed)
        return model.mean.tobytes(), model.sd.tobytes(), model.heldout_loss

    assert fit(1, seed=3) == fit(3, seed=3) != fit(3, seed=4)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_fit_the_same_members(model):
    plan = json.loads(json.dumps(plan_ensemble(JUDGMENTS, dimensions=2)))

    with multiprocessing.get_context("fork").Pool(1) as pool:
        members = pool.starmap_async(fit_member, [(JUDGMENTS, plan, i) for i in range(3)]).get(300)

    np.testing.assert_array_equal(combine(members).mean, model.mean)
    np.testing.assert_array_equal(combine(members).sd, model.sd)
    assert combine(members).records == model.records


def test_a_data_frame_gives_the_same_model_as_arrays(model):
    fitted = similis.fit(to_frame(JUDGMENTS), dimensions=2, members=1)

    np.testing.assert_array_equal(fitted.mean[0], model.mean[0])


@pytest.mark.filterwarnings("ignore")
def test_a_diverged_fit_raises():
    with pytest.raises(SimilisError, match="diverged"):
        similis.fit(replace(JUDGMENTS, weight=np.full(1500, 1e35)), dimensions=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"members": 0}, "members must be"),
        ({"dimensions": 10_000}, "dimensions must be"),
        ({"dimensions": 2.5}, "dimensions must be"),
        ({"seed": -1}, "seed must be"),
        ({"judgments": JUDGMENTS.subset(slice(0))}, "nothing to fit"),
        ({"judgments": replace(JUDGMENTS, weight=-JUDGMENTS.weight)}, "not negative"),
    ],
)
def test_impossible_requests_are_refused(arguments, message):
    with pytest.raises(SimilisError, match=message):
        similis.fit(**{"judgments": JUDGMENTS, **arguments})
