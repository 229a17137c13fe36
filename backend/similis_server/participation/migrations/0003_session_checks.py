from statistics import median
from typing import Any

from django.db import migrations, models


def time_sessions(apps: Any, schema_editor: object) -> None:
    """Give graded sessions their median time. Their claims stand, as they did when graded."""
    sessions = apps.get_model("participation", "Session").objects
    timed = (
        apps.get_model("participation", "Answer")
        .objects.exclude(response="")
        .exclude(trial__origin__in=["screening", "adaptive"])
    )
    for number in list(sessions.exclude(grade=None).values_list("pk", flat=True)):
        if times := list(timed.filter(trial__session=number).values_list("rt_ms", flat=True)):
            sessions.filter(pk=number).update(median_rt_ms=round(median(times)))


class Migration(migrations.Migration):
    dependencies = [
        ("participation", "0002_trial_kinds"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="at_chance",
            field=models.BooleanField(
                blank=True,
                help_text="Whether a model found it so. Empty: not checked yet.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="catch_image",
            field=models.CharField(
                choices=[("mirrored", "Mirrored"), ("identical", "Identical copy")],
                default="mirrored",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="clock_share",
            field=models.FloatField(
                default=1,
                help_text="The share of its claimed times that the server's clock bears out.",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="median_rt_ms",
            field=models.PositiveIntegerField(
                blank=True, help_text="Of its answers to the task, as far as borne out.", null=True
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="restored",
            field=models.BooleanField(
                default=False,
                help_text="A researcher has overruled any finding that it is at chance.",
            ),
        ),
        migrations.AlterField(
            model_name="session",
            name="address_digest",
            field=models.CharField(
                blank=True, editable=False, help_text="Kept only while it is open.", max_length=40
            ),
        ),
        migrations.RunPython(time_sessions, migrations.RunPython.noop),
    ]
