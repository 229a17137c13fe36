import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similis.errors import SimilisError
from similis.judgments.arrays import PAD, Trials
from similis.selection.plan import Plan, plan_selection, select_part, select_trials
from similis.selection.sizes import STRATEGIES
from tests.library.selection.models import make_model, shown


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    data=st.data(),
    strategy=st.sampled_from(STRATEGIES),
    references=st.integers(2, 8),
    spare=st.sampled_from([1, 2, 12, 300]),
    dimensions=st.sampled_from([1, 2, 7]),
    members=st.sampled_from([1, 3, 5]),
    scale=st.sampled_from([0.0, 0.15, 30.0]),
    sd=st.sampled_from([0.0, 0.05, 5.0]),
    count=st.integers(1, 13),
)
def test_any_model_gives_the_right_number_of_valid_trials(
    data, strategy, references, spare, dimensions, members, scale, sd, count
):
    choose = data.draw(st.integers(1, min(references - 1, 5)))
    model = make_model(references + spare, dimensions, members, sd, scale)
    plan = plan_selection(model, count, strategy=strategy, references=references, choose=choose)
    chosen = select_trials(model, plan)
    assert len(chosen.trials) == len(chosen.origin) == count
    for row in shown(chosen.trials):
        assert len(set(row[: references + 1]) & set(range(references + spare))) == references + 1
        assert (row[references + 1 :] == PAD).all()


@pytest.mark.parametrize(("strategy", "n_stimuli"), [("auto", 9000), ("paper", 300)])
def test_parts_taken_in_any_order_from_a_saved_plan_give_the_same_trials(strategy, n_stimuli):
    model = make_model(n_stimuli)
    plan = plan_selection(model, 601, strategy=strategy, seed=7)
    file = io.BytesIO()
    plan.save(file)
    file.seek(0)
    loaded = Plan.load(file)
    backwards = [select_part(model, loaded, part).trials for part in (1, 0)]
    assert loaded.parts == 2
    together = shown(select_trials(model, plan).trials)
    assert len(together) == 601
    assert np.array_equal(shown(Trials.concatenate(backwards[::-1])), together)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_another_seed_gives_other_trials(strategy):
    model = make_model(100)
    first, second = (
        select_trials(model, plan_selection(model, 20, strategy=strategy, seed=seed)).trials
        for seed in (0, 1)
    )
    assert not np.array_equal(np.sort(shown(first), axis=None), np.sort(shown(second), axis=None))


@pytest.mark.parametrize("strategy", ["auto", "paper"])
def test_a_references_place_on_screen_says_nothing_of_its_distance(strategy):
    model = make_model(300)
    trials = select_trials(model, plan_selection(model, 800, strategy=strategy)).trials
    gaps = model.mean[0, trials.references] - model.mean[0, trials.query, None]
    nearest = np.linalg.norm(gaps, axis=2).argmin(axis=1)
    assert np.bincount(nearest) == pytest.approx([100] * 8, abs=35)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 0}, "between 1 and 1,000,000"),
        ({"count": 10**12}, "between 1 and 1,000,000"),
        ({"strategy": "best"}, "one of auto, paper, random"),
        ({"references": 9}, "2 to 8 references"),
        ({"references": 2}, "1 to 1 can be ranked, not 2"),
        ({"seed": -1}, "seed"),
        ({"pending": Trials([0], [[1, 20]])}, "pending trial"),
    ],
)
def test_impossible_requests_are_refused(arguments, message):
    with pytest.raises(SimilisError, match=message):
        plan_selection(make_model(20), **{"count": 5, **arguments})


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("n_stimuli", [12, 60])
def test_a_batch_holds_no_trial_twice(strategy, n_stimuli):
    model = make_model(n_stimuli)
    trials = select_trials(model, plan_selection(model, 327, strategy=strategy)).trials
    assert len({(row[0], frozenset(row[1:])) for row in shown(trials)}) == 327
