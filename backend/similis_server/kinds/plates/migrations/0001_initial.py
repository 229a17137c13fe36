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
            name="Screening",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="studies.study",
                    ),
                ),
                ("enabled", models.BooleanField(default=False)),
                ("ready", models.BooleanField(default=False)),
                (
                    "error",
                    models.TextField(blank=True, help_text="Why the plates could not be drawn."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DrawnPlate",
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
                        default=similis_server.studies.models.random_key, max_length=24
                    ),
                ),
                (
                    "use",
                    models.CharField(
                        choices=[
                            ("fixed", "Fixed"),
                            ("adaptive", "Adaptive"),
                            ("mask", "Mask"),
                            ("screening", "Screening"),
                            ("practice", "Practice"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.CharField(max_length=2)),
                ("task", models.CharField(max_length=12)),
                ("pair", models.CharField(max_length=100)),
                ("ground", models.CharField(max_length=7)),
                ("figure", models.CharField(max_length=7)),
                ("contrast", models.FloatField(help_text="CIEDE2000 between ground and figure.")),
                ("seed", models.BigIntegerField()),
                ("geometry", models.CharField(max_length=10)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="plates",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["study", "use", "contrast"], name="plates_draw_study_i_696b2c_idx"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ModelRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reader", models.CharField(max_length=200)),
                ("readings", models.JSONField()),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_runs",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "reader"), name="one_run_a_reader")
                ],
            },
        ),
    ]
