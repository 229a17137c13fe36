from typing import Any

from django.db import migrations
from django.db.models import Count, F, Q


def count_again(apps: Any, schema_editor: Any) -> None:
    """Answers that saw nothing, and adaptive ones, now count however quickly they came."""
    sessions = apps.get_model("participation", "Session").objects
    quick = apps.get_model("participation", "Answer").objects.filter(
        Q(response="") | Q(trial__origin="adaptive"),
        trial__origin__in=["fixed", "adaptive"],
        rt_ms__lt=F("trial__session__study__min_rt_ms"),
    )
    for session, count in quick.values_list("trial__session").annotate(Count("pk")).order_by():
        sessions.filter(pk=session).update(usable_answers=F("usable_answers") + count)


class Migration(migrations.Migration):
    dependencies = [
        ("participation", "0002_trial_kinds"),
        ("plates", "0001_initial"),
    ]

    operations = [migrations.RunPython(count_again, migrations.RunPython.noop)]
