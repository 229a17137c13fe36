"""Rounds exclude the sessions that a model of other people predicts no better than chance."""

import numpy as np
import pytest

from similis.errors import SimilisError
from similis_server.core import accounts
from similis_server.participation.counts import count
from similis_server.participation.judgments import stimulus_names
from similis_server.participation.quality import sessions_with_reason
from similis_server.rounds import chance_check
from similis_server.rounds.models import latest_fit
from similis_server.rounds.schedule import request_round, sweep
from similis_server.studies.changes import change_study
from tests.server.visitors import Visitor
from tests.server.workers import run_jobs

CHECK = "compute.check_sessions"
ORDINARY = 23


@pytest.fixture
def study(make_study):
    lengths = {"session_trials": ORDINARY + 2, "catch_trials": 2, "probe_trials": 0}
    return make_study(dimensions=2, strategy="random", stop_at_convergence=False, **lengths)


@pytest.fixture
def take_part(study, drawn):
    """A session by someone who sees the true distances, or by a script.

    Both pass every catch trial. The server draws trials unseeded, so the script is kept from being
    lucky: it clicks at random among all but the two nearest references.
    """
    points = np.array([drawn[1][name] for name in stimulus_names(study)])
    rng = np.random.default_rng(0)

    def take(script=False, **link):
        visitor = Visitor(study, **link)
        for trial in visitor.session.trials.order_by("position"):
            gaps = np.linalg.norm(points[trial.references] - points[trial.query], axis=1)
            utility = -10 * gaps + rng.gumbel(size=8)
            if script:
                utility = rng.random(8) + (gaps > np.sort(gaps)[1])
            utility[gaps == 0] = np.inf
            visitor.answer(trial.position, np.argsort(-utility)[:2].tolist())
        visitor.finish()
        return visitor.session

    return take


def excluded(study):
    study.refresh_from_db()
    return dict(sessions_with_reason(study).exclude(reason="").values_list("pk", "reason"))


def run_round(study):
    request_round(study.pk)
    return run_jobs()


def test_a_script_is_excluded_before_the_fit_until_a_researcher_restores_it(
    study, take_part, researcher, client
):
    script = take_part(script=True)
    for _ in range(8):
        take_part()
    assert (script.grade, count(study).premium_sessions) == (1, 9)

    assert run_round(study)[0] == CHECK
    assert excluded(study) == {script.pk: "at_chance"}
    assert (latest_fit(study).judgments, count(study).premium_sessions) == (8 * ORDINARY, 8)
    client.force_login(accounts.administrator())
    page = client.get(f"/studies/flowers/sessions/{script.pk}/").text
    assert "no better than chance" in page
    assert ">Restore<" in page
    assert excluded(change_study(study.pk, {"exclude_at_chance": False})) == {}
    change_study(study.pk, {"exclude_at_chance": True})

    # Whoever came last is checked once the study closes, and the first script again with them.
    late = take_part(script=True)
    change_study(study.pk, {}, "closed")
    sweep()
    assert CHECK in run_jobs()
    assert excluded(study) == {script.pk: "at_chance", late.pk: "at_chance"}

    researcher.patch(f"/api/v1/studies/flowers/review/{script.pk}/", {"excluded": False})
    study.sessions.filter(at_chance=False).update(at_chance=None)
    assert CHECK in run_round(study)
    assert excluded(study) == {late.pk: "at_chance"}
    assert latest_fit(study).judgments == 9 * ORDINARY
    sweep()
    assert run_jobs() == []


def test_no_one_is_judged_by_people_who_were_asked_another_question(study, take_part):
    asked = [{"name": name, "question": f"Nearest in {name}?"} for name in ("size", "age")]
    change_study(study.pk, {"conditions": asked, "assign_conditions": False})
    script = take_part(script=True)
    take_part(script=True, condition="size")
    for _ in range(8):
        take_part()

    run_round(study)

    assert excluded(study) == {script.pk: "at_chance"}


def test_a_check_that_fails_excludes_no_one_and_the_round_goes_on(study, take_part, monkeypatch):
    def fail(*arguments, **options):
        raise SimilisError("The fit diverged.")

    monkeypatch.setattr(chance_check, "sessions_at_chance", fail)
    for _ in range(6):
        take_part()

    assert CHECK in run_round(study)
    assert (excluded(study), latest_fit(study).judgments) == ({}, 6 * ORDINARY)
    assert CHECK not in run_round(study)
