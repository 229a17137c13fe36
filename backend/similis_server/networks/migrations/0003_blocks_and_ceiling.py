from typing import Any

from django.db import migrations, models

_ADDED = {"odd_one_out_accuracy": None, "odd_one_out_accuracy_interval": None}
_WITHDRAWN = {"spearman": None, "spearman_interval": None}


def complete_rows(apps: Any, schema_editor: Any) -> None:
    """Stored rows gain the new fields. They lose the embedding's Spearman, which was the agreement
    of members that shared their data, until they are scored again."""
    for board in apps.get_model("results", "Leaderboard").objects.all():
        for row in board.rows:
            row |= _ADDED | {"network": row["name"], "block": None, "chance": 0.5}
            for measures in row["differences"].values():
                measures |= _ADDED
            row["embedding_difference"] |= _ADDED | _WITHDRAWN
            row["embedding"] |= _ADDED | _WITHDRAWN
            for counted in (row, row["embedding"]):
                counted["counts"] = {"triplet_accuracy": counted["judgments"]}
        board.save(update_fields=["rows"])


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0002_one_state"),
    ]

    operations = [
        migrations.AddField(
            model_name="network",
            name="matrix",
            field=models.BooleanField(default=False, help_text="The file is a square matrix."),
        ),
        migrations.AddField(
            model_name="network",
            name="layers",
            field=models.BooleanField(
                default=False, help_text="Score each layer of the model too."
            ),
        ),
        migrations.AddField(
            model_name="network",
            name="reweight",
            field=models.BooleanField(default=False, help_text="Score learned weights too."),
        ),
        migrations.RunPython(complete_rows, migrations.RunPython.noop),
    ]
