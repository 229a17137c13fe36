"""Rows of Similis 0.1 take the meaning that they have now."""

from importlib import import_module

from django.apps import apps
from django.utils import timezone

from similis_server.recruiting.models import Payment, Submission, Terms
from tests.recruiting.lab import only
from tests.server.visitors import Visitor

steps = import_module("similis_server.recruiting.migrations.0003_earlier_rows")


@only("prolific")
def test_a_reward_that_was_paid_as_a_bonus_is_not_owed_again(lab):
    lab.recruit(2)
    for person, amount in (("A1", 150), ("A2", 10)):
        lab.strand(person)
        about = {"kind": "bonus", "state": "paid", "amount": amount, "fee": 0, "currency": "USD"}
        place = Submission.objects.get(person=person)
        Payment.objects.create(campaign=place.campaign, submission=place, **about)

    steps.mark_compensation(apps, None)

    assert lab.problems == {"A2": "unpaid"}


def test_withdrawn_ids_go_and_sonas_address_is_filled(study):
    Visitor(study, participant="staying")
    for service, person in (("link", "leaving"), ("mturk", "A1")):
        study.submissions.create(service=service, person=person, withdrawn_at=timezone.now())
    Terms.objects.create(study=study, redirect_url="https://a.example/?survey_code=XXXX")

    steps.forget_withdrawn_ids(apps, None)
    steps.fill_sona_addresses(apps, None)

    assert [row.person for row in Submission.objects.order_by("pk")] == ["staying", "", "A1"]
    assert Terms.objects.get().redirect_url == "https://a.example/?survey_code={id}"
