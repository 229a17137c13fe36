import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import similis_server.participation.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("plates", "0001_initial"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("query", models.PositiveIntegerField()),
                ("references", models.JSONField(help_text="In screen order.")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("random", "Random"),
                            ("active", "Active"),
                            ("confirmation", "Confirmation"),
                            ("probe", "Probe"),
                            ("catch", "Catch"),
                            ("fixed", "Fixed"),
                            ("adaptive", "Adaptive"),
                            ("screening", "Screening"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "round_number",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The round that chose it. Empty: drawn on the spot.",
                        null=True,
                    ),
                ),
                (
                    "repeat",
                    models.BooleanField(
                        default=False,
                        help_text="Offered again, as no premium participant has completed it.",
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "plate",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        to="plates.drawnplate",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("resume_digest", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "address_digest",
                    models.CharField(
                        blank=True,
                        editable=False,
                        help_text="Kept only until the first answer.",
                        max_length=40,
                    ),
                ),
                (
                    "completion_code",
                    models.CharField(
                        default=similis_server.participation.models.completion_code,
                        max_length=10,
                        unique=True,
                    ),
                ),
                ("simulated", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("finished", "Finished"),
                            ("abandoned", "Abandoned"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("total", models.PositiveSmallIntegerField()),
                ("answered", models.PositiveSmallIntegerField(default=0)),
                (
                    "sound_answers",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="Answers that count if the session does, tallied when it is graded.",
                    ),
                ),
                (
                    "grade",
                    models.FloatField(
                        blank=True, help_text="Mean score on catch trials.", null=True
                    ),
                ),
                (
                    "excluded",
                    models.BooleanField(default=False, help_text="Set aside by a researcher."),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "consent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="sessions",
                        to="studies.consent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "trial",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="answer",
                        serialize=False,
                        to="participation.trial",
                    ),
                ),
                (
                    "choices",
                    models.JSONField(
                        default=list, help_text="Places among the references, best first."
                    ),
                ),
                (
                    "response",
                    models.CharField(
                        blank=True,
                        help_text="Read in a plate. Empty text: not seen.",
                        max_length=2,
                        null=True,
                    ),
                ),
                ("rt_ms", models.PositiveIntegerField()),
                ("clicks", models.JSONField(blank=True, default=list)),
                ("viewport", models.JSONField(blank=True, null=True)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(help_text="Who vouches for the ID.", max_length=20)),
                ("external_id", models.CharField(max_length=200)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="participants",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="trial",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="trials",
                to="participation.session",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="participant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sessions",
                to="participation.participant",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sessions",
                to="studies.study",
            ),
        ),
        migrations.CreateModel(
            name="PooledTrial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("query", models.PositiveIntegerField()),
                ("references", models.JSONField(help_text="In screen order.")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("random", "Random"),
                            ("active", "Active"),
                            ("confirmation", "Confirmation"),
                            ("probe", "Probe"),
                            ("catch", "Catch"),
                            ("fixed", "Fixed"),
                            ("adaptive", "Adaptive"),
                            ("screening", "Screening"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "round_number",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The round that chose it. Empty: drawn on the spot.",
                        null=True,
                    ),
                ),
                (
                    "repeat",
                    models.BooleanField(
                        default=False,
                        help_text="Offered again, as no premium participant has completed it.",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pool",
                        to="studies.study",
                    ),
                ),
                (
                    "returned_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="participation.session",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(
                fields=("study", "source", "external_id"), name="one_participant_an_id"
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                condition=models.Q(("plate__isnull", False)), fields=["plate"], name="plate_trials"
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                fields=("session", "position"), name="one_trial_a_position"
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                fields=["study", "state", "last_seen_at"], name="participati_study_i_4e34f5_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.CheckConstraint(
                condition=models.Q(("answered__lte", models.F("total"))),
                name="answers_within_total",
            ),
        ),
        migrations.AddIndex(
            model_name="pooledtrial",
            index=models.Index(
                fields=["study", "-repeat", "id"], name="participati_study_i_3f388e_idx"
            ),
        ),
    ]
