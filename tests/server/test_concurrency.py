from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from rest_framework.test import APIClient

from similis_server.participation.models import Answer, Session, Trial
from similis_server.rounds.schedule import request_round
from tests.server.test_quality import fill_pool
from tests.server.visitors import Visitor, start

pytestmark = pytest.mark.django_db(transaction=True)


def at_once(action, times=6):
    def run(number):
        try:
            return action(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(times) as threads:
        return list(threads.map(run, range(times)))


def test_no_pooled_trial_goes_to_two_sessions(study):
    fill_pool(study, 100)

    path = "/api/v1/studies/flowers/sessions/"

    at_once(lambda n: APIClient(REMOTE_ADDR=f"127.0.1.{n}").post(path, {"consent": True}))

    drawn = [(t.query, tuple(sorted(t.references))) for t in Trial.objects.filter(origin="active")]
    assert len(drawn) == len(set(drawn)) == 100


def test_a_double_click_on_start_makes_one_session(study):
    tokens = at_once(lambda _: Visitor(study, browser="one-browser-key-01").token)

    assert len(set(tokens)) == Session.objects.count() == 1


def test_the_cap_on_sessions_holds(make_study):
    study = make_study(max_sessions=2)

    assert sorted(at_once(lambda _: start(study).status_code)) == [201] * 2 + [403] * 4


def test_of_racing_answers_one_is_stored(study):
    visitor = Visitor(study)

    statuses = at_once(lambda number: visitor.answer(0, [number, 7]).status_code)

    assert sorted(statuses) == [201] + [409] * 5
    assert (Answer.objects.get().choices, visitor.session.answered) == ([statuses.index(201), 7], 1)


def test_a_session_is_graded_once(study):
    visitor = Visitor(study).work(catch_ranks=[2])

    codes = at_once(lambda _: visitor.finish().data["completion_code"])

    assert (len(set(codes)), study.pool.count()) == (1, 43)


def test_one_round_runs_at_a_time(study):
    at_once(lambda _: request_round(study.pk))

    study.refresh_from_db()
    assert (study.rounds.count(), study.round_requested) == (1, True)


def test_conditions_stay_balanced_in_a_rush(make_study):
    study = make_study(conditions="a, b")

    given = at_once(lambda _: Visitor(study).session.condition)

    assert given.count("a") == given.count("b")
