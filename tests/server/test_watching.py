from datetime import timedelta

from django.utils import timezone

from similis_server.core.jobs import heartbeats
from similis_server.core.jobs.models import Heartbeat
from tests.server.visitors import Visitor

STUDY = "/api/v1/studies/flowers/"


def test_the_charts_count_grades_times_and_places(make_study, researcher):
    study = make_study(catch_trials=0, probe_trials=0, session_trials=4)
    visitor = Visitor(study)
    for position, (first, rt_ms) in enumerate([(0, 999), (0, 1000), (7, 5000), (0, 90_000)]):
        visitor.answer(position, [first, 3], rt_ms)
    visitor.finish()

    charts = {
        chart["key"]: {
            x: y for x, y in zip(chart["x"], chart["series"][-1]["values"], strict=True) if y
        }
        for chart in researcher.get(f"{STUDY}charts/").json()
    }

    assert charts["grades"] == {"1": 1}
    assert list(charts["response-times"].values()) == [1, 1, 1, 1]
    assert charts["position-bias"] == {"1": 75, "8": 25}
    assert charts["origins"] == {"random": 4}
    assert charts["probe-loss"] == {}


def test_a_session_is_found_by_its_code_as_typed_or_by_id(study, researcher):
    code = Visitor(study, participant="lab 7").complete().session.completion_code
    Visitor(study)

    found = [
        researcher.get(f"{STUDY}review/", {"find": text}).data["count"]
        for text in ("", f" {code.lower()} ", "lab 7", "nobody")
    ]

    assert found == [2, 1, 1, 0]


def test_excluding_a_session_can_be_undone(study, researcher):
    path = f"{STUDY}review/{Visitor(study).complete().session.pk}/"
    seen = []

    for excluded in (True, False):
        session = researcher.patch(path, {"excluded": excluded}).data
        seen.append(
            (session["reason"], len(session["answers"]), researcher.get(STUDY).data["judgments"])
        )

    assert seen == [("researcher", 50, 0), ("", 50, 46)]


def test_another_studys_session_cannot_be_reached_through_this_one(study, make_study, researcher):
    other = Visitor(make_study("other"))

    response = researcher.patch(f"{STUDY}review/{other.session.pk}/", {"excluded": True})

    assert (response.status_code, other.session.excluded) == (404, False)


def test_a_silent_worker_is_reported(study, researcher):
    for role in heartbeats.ROLES:
        heartbeats.beat(role)
    assert researcher.get(STUDY).data["worker_faults"] == []

    Heartbeat.objects.filter(role="compute").update(seen_at=timezone.now() - timedelta(minutes=1))

    (fault,) = researcher.get(STUDY).data["worker_faults"]
    assert fault.startswith(heartbeats.ROLES["compute"])
