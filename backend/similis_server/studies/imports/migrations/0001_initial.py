import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import similis_server.studies.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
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
                        unique=True,
                    ),
                ),
                ("slug", models.SlugField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("similarity", "Similarity"), ("plates", "Plates")],
                        default="similarity",
                        max_length=10,
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                (
                    "source",
                    models.TextField(
                        blank=True, help_text="The ZIP's or folder's name, as it was given."
                    ),
                ),
                (
                    "upload",
                    models.CharField(blank=True, help_text="The ZIP in storage.", max_length=300),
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
                ("done", models.PositiveIntegerField(default=0)),
                ("total", models.PositiveIntegerField(default=0)),
                ("added", models.PositiveIntegerField(default=0)),
                (
                    "skipped",
                    models.JSONField(default=list, help_text="Name, kind and reason of each file."),
                ),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty until a new study exists.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="studies.study",
                    ),
                ),
            ],
        ),
    ]
