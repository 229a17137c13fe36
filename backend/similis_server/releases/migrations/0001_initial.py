import django.db.models.deletion
from django.db import migrations, models

import similis_server.studies.models


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0002_one_state"),
    ]

    # The table exists already.
    state_operations = [
        migrations.CreateModel(
            name="Release",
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
                ("number", models.PositiveIntegerField()),
                (
                    "note",
                    models.CharField(
                        blank=True, help_text="Goes into the archive.", max_length=200
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("work_files", models.JSONField(default=dict, editable=False)),
                ("file", models.CharField(blank=True, editable=False, max_length=300)),
                (
                    "size",
                    models.PositiveBigIntegerField(
                        default=0, help_text="Of the archive, in bytes."
                    ),
                ),
                (
                    "sha256",
                    models.CharField(blank=True, help_text="Of the archive.", max_length=64),
                ),
                (
                    "judgments",
                    models.PositiveIntegerField(default=0, help_text="Probe trials included."),
                ),
                ("methods", models.TextField(blank=True, help_text="A paragraph for a paper.")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="releases",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "db_table": "results_release",
                "ordering": ["study_id", "number"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "number"), name="one_release_a_number")
                ],
            },
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=state_operations)]
