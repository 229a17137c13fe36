"""A code takes back its holder's answers, and nothing else."""

import csv

from rest_framework.test import APIClient

from similis_server.participation.models import Answer, Participant, Session
from similis_server.rounds import inputs, schedule
from tests.recruiting.lab import API
from tests.server.visitors import Visitor, start


def withdraw(code, slug="flowers"):
    return APIClient().post(f"/api/v1/studies/{slug}/withdrawals/", {"code": code})


def test_answers_go_while_pay_goes_on_and_the_ledger_stays(lab, service):
    lab.recruit(3)
    paid = lab.work("A1")
    lab.sync()
    owed = lab.work("A2")
    lab.work("A3")
    first, second, _ = Session.objects.order_by("pk").values_list("completion_code", flat=True)

    assert [withdraw(code).data["deleted_answers"] for code in (first, second)] == [2, 2]
    lab.sync()

    assert list(Participant.objects.values_list("external_id", flat=True)) == ["A3"]
    assert (Answer.objects.count(), lab.problems) == (2, {})
    ledger = csv.DictReader(lab.client.get(f"{API}ledger.csv").getvalue().decode().splitlines())
    assert [(row["person"], row["amount"], row["currency"], row["state"]) for row in ledger] == [
        (person, "1.50", "USD", "paid") for person in ("A1", "A2", "A3")
    ]
    assert [start(lab.study, **link).data["code"] for link in (paid, owed)] == ["withdrawn"] * 2


def test_a_round_starts_without_them(study):
    leaving, staying = Visitor(study).complete(), Visitor(study).complete()

    withdraw(leaving.session.completion_code)
    schedule.start_if_due(study.pk)

    assert study.rounds.get().judgments == 1
    assert len(inputs.take_snapshot(study).training) == 1
    assert (leaving.finish().status_code, staying.finish().status_code) == (401, 200)


def test_a_code_reaches_all_its_holders_sessions_but_not_a_namesakes(study):
    namesake = Visitor(study, participant="17", browser="somebody-elses-browser").complete().session
    mine = {"participant": "17", "browser": "my-very-own-browser"}
    code = Visitor(study, **mine).complete().session.completion_code
    Visitor(study, **mine).work(count=1)

    assert withdraw(f" {code[:5].lower()}-{code[5:]} ").data == {
        "deleted_answers": 3,
        "sessions_left": 1,
    }
    assert list(Session.objects.all()) == [namesake]


def test_a_wrong_code_deletes_nothing(study, make_study):
    make_study("other")
    code = Visitor(study).complete().session.completion_code

    responses = [withdraw("AAAAAAAAAA"), withdraw("-"), withdraw(code, "other")]

    assert ([r.status_code for r in responses], Answer.objects.count()) == ([404] * 3, 2)
