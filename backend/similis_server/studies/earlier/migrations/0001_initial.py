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
            name="JudgmentFile",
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
                ("name", models.CharField(max_length=255)),
                (
                    "state",
                    models.CharField(
                        choices=[("reading", "Reading"), ("ready", "Ready"), ("failed", "Failed")],
                        default="reading",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "skip_unknown",
                    models.BooleanField(
                        default=False,
                        help_text="Leave out judgments of images that the study lacks.",
                    ),
                ),
                (
                    "uploads",
                    models.JSONField(
                        default=list, editable=False, help_text="The file, and any catalog."
                    ),
                ),
                ("rows_file", models.CharField(blank=True, editable=False, max_length=300)),
                ("digest", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "judgments",
                    models.PositiveIntegerField(
                        default=0, help_text="That count; 0 until it is ready."
                    ),
                ),
                (
                    "left_out",
                    models.PositiveIntegerField(
                        default=0, help_text="Catch trials, weight 0 and, if asked, unknown images."
                    ),
                ),
                (
                    "references",
                    models.PositiveSmallIntegerField(default=0, help_text="The most in one trial."),
                ),
                (
                    "choose",
                    models.PositiveSmallIntegerField(default=0, help_text="The most in one trial."),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="earlier",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "ready")),
                        fields=("study", "digest"),
                        name="one_import_a_file",
                    )
                ],
            },
        ),
    ]
