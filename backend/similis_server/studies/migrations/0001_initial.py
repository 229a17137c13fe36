import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import similis_server.studies.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                (
                    "key",
                    models.CharField(
                        default=similis_server.studies.models.random_key,
                        editable=False,
                        max_length=24,
                        unique=True,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("similarity", "Similarity"), ("plates", "Plates")],
                        default="similarity",
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "stop_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("converged", "The embedding converged."),
                            ("target", "The embedding reached its target quality."),
                            ("sessions", "The cap on sessions was reached."),
                        ],
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "allow_simulated",
                    models.BooleanField(
                        default=False,
                        help_text="Take simulated participants, whose sessions are marked as such.",
                    ),
                ),
                (
                    "title",
                    models.CharField(
                        default="Which pictures look alike?",
                        help_text="Shown to participants.",
                        max_length=200,
                    ),
                ),
                (
                    "consent_text",
                    models.TextField(
                        default="In this study you will look at pictures and say which of them look most alike.\n\nWe record your choices, their timing and the size of your screen. They may be published for research without anything that identifies you.\n\nTaking part is voluntary, and you can stop at any time by closing this page.",
                        help_text="Plain text. Each session keeps the version that it agreed to.",
                        max_length=50000,
                    ),
                ),
                (
                    "instructions",
                    models.TextField(
                        blank=True,
                        help_text="Shown beside the built-in task instructions.",
                        max_length=50000,
                    ),
                ),
                (
                    "references",
                    models.PositiveSmallIntegerField(
                        default=8,
                        help_text="Images around the query.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(8),
                        ],
                    ),
                ),
                (
                    "choose",
                    models.PositiveSmallIntegerField(
                        default=2,
                        help_text="References to rank.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(7),
                        ],
                    ),
                ),
                (
                    "session_trials",
                    models.PositiveSmallIntegerField(
                        default=50,
                        help_text="Trials in a session, of all kinds.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "catch_trials",
                    models.PositiveSmallIntegerField(
                        default=4, help_text="Trials in which one reference is the mirrored query."
                    ),
                ),
                (
                    "probe_trials",
                    models.PositiveSmallIntegerField(
                        default=3,
                        help_text="Random trials that test the embedding and never train it.",
                    ),
                ),
                (
                    "catch_second_score",
                    models.FloatField(
                        default=0.5,
                        help_text="Score for ranking the mirrored query second. First scores 1.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "min_grade",
                    models.FloatField(
                        default=0.5,
                        help_text="Sessions graded under this are excluded.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "premium_grade",
                    models.FloatField(
                        default=0.875,
                        help_text="Only participants graded over this may do another session.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "min_rt_ms",
                    models.PositiveIntegerField(
                        default=1000,
                        help_text="Faster answers are excluded.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(60000),
                        ],
                        verbose_name="minimum response time (ms)",
                    ),
                ),
                (
                    "abandon_minutes",
                    models.PositiveSmallIntegerField(
                        default=30,
                        help_text="A session that is silent for this long counts as abandoned.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                    ),
                ),
                (
                    "strategy",
                    models.CharField(
                        choices=[
                            ("auto", "Automatic"),
                            ("paper", "As in Roads & Love 2021"),
                            ("random", "Random"),
                        ],
                        default="auto",
                        help_text="How trials are chosen.",
                        max_length=10,
                    ),
                ),
                (
                    "dimensions",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Empty: chosen by held-out loss.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(32),
                        ],
                    ),
                ),
                (
                    "round_trials",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Trials that a round chooses. Empty: scaled to the number of images.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(10),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                (
                    "seed",
                    models.PositiveIntegerField(
                        default=0, help_text="Seeds each round's fit and selection."
                    ),
                ),
                (
                    "stop_at_convergence",
                    models.BooleanField(
                        default=True,
                        help_text="Close the study when more judgments no longer move the embedding.",
                    ),
                ),
                (
                    "target_quality",
                    models.FloatField(
                        blank=True,
                        help_text="Close when the estimated correlation with the true similarities reaches this.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.5),
                            django.core.validators.MaxValueValidator(0.999),
                        ],
                    ),
                ),
                (
                    "max_sessions",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Close after this many finished sessions.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "hourly_wage",
                    models.DecimalField(
                        decimal_places=2,
                        default=8,
                        help_text="Dollars an hour, for the forecast of cost.",
                        max_digits=7,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                ("stimulus_count", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "starter",
                    models.JSONField(
                        default=list,
                        editable=False,
                        help_text="Indexes of the stimuli in play. Empty: all.",
                    ),
                ),
                ("starter_by_label", models.BooleanField(default=False, editable=False)),
                (
                    "feature_model",
                    models.CharField(
                        blank=True,
                        editable=False,
                        help_text="Source of the image features.",
                        max_length=1000,
                    ),
                ),
                ("feature_files", models.JSONField(default=list, editable=False)),
                ("featured_count", models.PositiveIntegerField(default=0, editable=False)),
                ("feature_error", models.TextField(blank=True, editable=False)),
                ("round_requested", models.BooleanField(default=False, editable=False)),
                (
                    "forget_model",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="The next round must not build on the last model.",
                    ),
                ),
                ("researchers", models.ManyToManyField(blank=True, to=settings.AUTH_USER_MODEL)),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="SkippedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("kind", models.CharField(max_length=10)),
                ("reason", models.TextField()),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skipped_files",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stimulus",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=500)),
                ("label", models.CharField(blank=True, max_length=500)),
                ("sha256", models.CharField(max_length=64)),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
                (
                    "key",
                    models.CharField(
                        default=similis_server.studies.models.random_key, max_length=24
                    ),
                ),
                (
                    "mirror_key",
                    models.CharField(
                        default=similis_server.studies.models.random_key, max_length=24
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stimuli",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "stimuli",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("study", "index"), name="one_stimulus_an_index"
                    ),
                    models.UniqueConstraint(fields=("study", "name"), name="one_stimulus_a_name"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.CharField(max_length=12)),
                ("text", models.TextField()),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consents",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("study", "version"), name="one_consent_a_version"
                    )
                ],
            },
        ),
    ]
