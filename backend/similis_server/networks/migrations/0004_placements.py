import django.db.models.deletion
from django.db import migrations, models

import similis_server.studies.models


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0003_blocks_and_ceiling"),
        ("rounds", "0003_forecast_notes"),
        ("studies", "0008_texts"),
    ]

    operations = [
        migrations.CreateModel(
            name="Placement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("finished", "Finished"),
                            ("failed", "Failed"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "key",
                    models.CharField(
                        default=similis_server.studies.models.random_key,
                        editable=False,
                        max_length=24,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "of_features",
                    models.BooleanField(help_text="The upload holds features, and not stimuli."),
                ),
                ("upload", models.CharField(blank=True, editable=False, max_length=300)),
                ("waiting_files", models.JSONField(default=list, editable=False)),
                ("feature_files", models.JSONField(default=list, editable=False)),
                (
                    "done",
                    models.PositiveIntegerField(default=0, help_text="Stimuli that have features."),
                ),
                (
                    "total",
                    models.PositiveIntegerField(default=0, help_text="Stimuli that need them."),
                ),
                (
                    "skipped_count",
                    models.PositiveIntegerField(
                        default=0, help_text="Files that gave no stimulus."
                    ),
                ),
                (
                    "skipped",
                    models.JSONField(default=list, help_text="The first 100 of them, and why."),
                ),
                (
                    "placed",
                    models.PositiveIntegerField(
                        default=0, help_text="Those that the model lacked."
                    ),
                ),
                ("file", models.CharField(blank=True, editable=False, max_length=300)),
                (
                    "round",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="rounds.round",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="placements",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
