"""Trials that everyone gets, and repeats within a session."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from similis_server.core.refusals import Refusal
from similis_server.kinds import all_kinds
from similis_server.participation.trials import compose, fill_repeats
from similis_server.rounds.inputs import take_snapshot
from similis_server.studies.changes import change_study
from similis_server.studies.models import Study
from tests.results.calls import fetch_table
from tests.results.test_releases import make_release
from tests.server.visitors import Visitor

SIZES = {"session_trials": 12, "catch_trials": 1, "probe_trials": 1, "dimensions": 2}


def content(trial):
    return frozenset([trial.query, *trial.references])


def common_of(study):
    return list(Visitor(study).session.trials.filter(origin="common").order_by("position"))


@pytest.mark.parametrize(
    "task", [k.name for k in all_kinds().values() if k.study_kind == "similarity"]
)
def test_everyone_gets_the_same_trials_in_an_order_of_their_own(make_study, task):
    study = make_study(task=task, common_trials=6, conditions="a, b", **SIZES)

    sessions = [common_of(study) for _ in range(4)]

    assert [Counter(map(content, own)) for own in sessions] == [
        Counter(map(frozenset, study.common))
    ] * 4
    assert len({tuple(map(content, own)) for own in sessions}) > 1
    assert len({(t.query, *t.references) for own in sessions for t in own}) > 6


def test_they_outlast_changes_and_never_show_a_retired_image(make_study):
    study = make_study(common_trials=3, **SIZES)
    first = set(map(content, common_of(study)))

    change_study(study.pk, {"common_trials": 0})
    assert common_of(study) == []
    study = change_study(study.pk, {"common_trials": 5, "seed": 3})
    more = set(map(content, common_of(study)))
    assert (len(study.common), first <= more) == (5, True)

    Study.objects.update(retired=[retired := study.common[0][0]])
    assert set(map(content, common_of(study))) == {each for each in more if retired not in each}
    assert {session.total for session in study.sessions.all()} == {12}


def test_each_repeat_shows_an_earlier_trial_that_trains(study):
    @settings(max_examples=60)
    @given(st.integers(1, 9), *[st.integers(0, 6)] * 4)
    def check(ordinary, common, repeats, probes, catches):
        assume(repeats <= ordinary + common)
        study.common = [list(range(start, start + 9)) for start in range(common)]
        study.common_trials, study.repeat_trials = common, repeats
        study.probe_trials, study.catch_trials = probes, catches
        study.session_trials = ordinary + common + repeats + probes + catches

        fill_repeats(study, trials := compose(study, np.random.default_rng(ordinary)))

        assert Counter(trial.origin for trial in trials) == Counter(
            random=ordinary, common=common, repeat=repeats, probe=probes, catch=catches
        )
        waiting = []
        for trial in trials:
            if trial.origin == "repeat":
                assert content(trial) == waiting.pop(0)
            elif trial.origin in ("random", "common"):
                waiting.append(content(trial))

    check()


def test_repeats_show_what_came_from_the_pool_and_all_is_exported(make_study, researcher):
    study = make_study(common_trials=2, repeat_trials=3, **SIZES)
    for start in range(5):
        study.pool.create(
            query=start, references=list(range(start + 5, start + 13)), origin="active"
        )

    trials = list(Visitor(study).complete().session.trials.all())

    others = {content(trial) for trial in trials if trial.origin in ("active", "common")}
    assert len(others & {content(trial) for trial in trials if trial.origin == "repeat"}) == 3
    origins = Counter(fetch_table(researcher, "judgments.csv")["origin"])
    assert origins == {"active": 5, "common": 2, "repeat": 3, "probe": 1}
    assert len(take_snapshot(study).training) == 10
    methods = make_release(researcher).read("methods.txt").decode()
    assert "2 were drawn at random once and given to every participant" in methods
    assert "3 were repeats of an earlier trial" in methods


@pytest.mark.parametrize(
    ("sizes", "complaint"),
    [({"common_trials": 43}, "Must exceed"), ({"repeat_trials": 22}, "too few others to repeat")],
)
def test_a_session_must_have_room_for_them(study, sizes, complaint):
    with pytest.raises(Refusal, match=complaint):
        change_study(study.pk, sizes)
