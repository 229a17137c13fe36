"""Bring stored rows into line with how rewards, withdrawals and SONA's addresses are now kept."""

import re
from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef


def mark_compensation(apps: Any, _: Any) -> None:
    """A bonus of at least the reward, on a place that lapsed, was that place's reward."""
    bonuses = apps.get_model("recruiting", "Payment").objects.filter(
        kind="bonus", submission__status="lapsed", amount__gte=F("campaign__reward")
    )
    ranked = sorted(bonuses, key=lambda row: (row.state == "paid", row.state != "failed"))
    for payment in {row.submission_id: row for row in ranked}.values():
        payment.kind = "compensation"
        payment.save(update_fields=["kind"])


def forget_withdrawn_ids(apps: Any, _: Any) -> None:
    links = apps.get_model("recruiting", "Submission").objects.filter(service="link")
    others = links.filter(study=OuterRef("study"), person=OuterRef("person")).exclude(session=None)
    links.filter(~Exists(others)).exclude(withdrawn_at=None).update(person="")


def fill_sona_addresses(apps: Any, _: Any) -> None:
    for terms in apps.get_model("recruiting", "Terms").objects.all():
        terms.redirect_url = re.sub(r"(?<=survey_code=)X*(?=&|$)", "{id}", terms.redirect_url)
        terms.save(update_fields=["redirect_url"])


class Migration(migrations.Migration):
    dependencies = [("recruiting", "0002_one_reward")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (mark_compensation, forget_withdrawn_ids, fill_sona_addresses)
    ]
