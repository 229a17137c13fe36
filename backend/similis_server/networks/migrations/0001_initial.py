import django.db.models.deletion
from django.db import migrations, models

import similis_server.studies.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Leaderboard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=similis_server.studies.models.random_key,
                        editable=False,
                        max_length=24,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("working", "Working"), ("ready", "Ready"), ("failed", "Failed")],
                        default="working",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("rows", models.JSONField(default=list, editable=False)),
                (
                    "judgments",
                    models.PositiveIntegerField(
                        default=0, help_text="That the rows were scored on."
                    ),
                ),
                ("scored_at", models.DateTimeField(blank=True, null=True)),
                ("inputs_digest", models.CharField(blank=True, editable=False, max_length=64)),
                ("work_files", models.JSONField(default=dict, editable=False)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leaderboard",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Network",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=similis_server.studies.models.random_key,
                        editable=False,
                        max_length=24,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("working", "Working"), ("ready", "Ready"), ("failed", "Failed")],
                        default="working",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("name", models.CharField(max_length=200)),
                (
                    "source",
                    models.CharField(
                        choices=[("hub", "Hugging Face"), ("file", "Uploaded features")],
                        max_length=10,
                    ),
                ),
                ("upload", models.CharField(blank=True, editable=False, max_length=300)),
                ("feature_files", models.JSONField(default=list, editable=False)),
                (
                    "done",
                    models.PositiveIntegerField(default=0, help_text="Images that have features."),
                ),
                (
                    "total",
                    models.PositiveIntegerField(default=0, help_text="Images that need them."),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="networks",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "name"), name="one_network_a_name")
                ],
            },
        ),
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
                    "key",
                    models.CharField(
                        default=similis_server.studies.models.random_key,
                        editable=False,
                        max_length=24,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("working", "Working"), ("ready", "Ready"), ("failed", "Failed")],
                        default="working",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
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
                "ordering": ["study_id", "number"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "number"), name="one_release_a_number")
                ],
            },
        ),
    ]
