"""Marks the forecasts of Similis 0.1 as such, and makes each study's next round fit afresh."""

from typing import Any

from django.db import migrations, models

_NOTE = "Similis 0.1 made this estimate, by another method. The next round replaces it."


def mark_forecasts(apps: Any, schema_editor: Any) -> None:
    rounds = apps.get_model("rounds", "Round").objects
    rounds.update(inputs_digest="")
    for each in rounds.exclude(forecast=None).iterator():
        each.forecast = {"neighbours": None, "verdict": None, "note": _NOTE} | each.forecast
        each.save(update_fields=["forecast"])


class Migration(migrations.Migration):
    dependencies = [("rounds", "0002_basis")]

    operations = [
        migrations.AddField(
            model_name="round",
            name="shares",
            field=models.JSONField(
                blank=True, default=dict, help_text="What explains the positions."
            ),
        ),
        migrations.RunPython(mark_forecasts, migrations.RunPython.noop),
    ]
