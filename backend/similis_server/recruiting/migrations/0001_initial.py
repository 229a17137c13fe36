import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import similis_server.participation.models
import similis_server.studies.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("participation", "0001_initial"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Terms",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="terms",
                        serialize=False,
                        to="studies.study",
                    ),
                ),
                ("currency", models.CharField(default="USD", max_length=3)),
                ("budget", models.PositiveBigIntegerField(default=0)),
                ("id_parameter", models.CharField(blank=True, max_length=40)),
                ("redirect_url", models.CharField(blank=True, max_length=1000)),
                ("prolific_project", models.CharField(blank=True, max_length=64)),
                ("prolific_code", models.CharField(blank=True, max_length=64)),
            ],
            options={
                "verbose_name_plural": "terms",
            },
        ),
        migrations.CreateModel(
            name="Campaign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "service",
                    models.CharField(
                        choices=[("prolific", "Prolific"), ("mturk", "MTurk"), ("link", "Link")],
                        max_length=10,
                    ),
                ),
                ("endpoint", models.CharField(max_length=200)),
                ("project", models.CharField(blank=True, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("stopped", "Stopped"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                ("description", models.TextField()),
                ("minutes", models.PositiveSmallIntegerField()),
                (
                    "returning",
                    models.BooleanField(help_text="For premium participants of this study alone."),
                ),
                ("paced", models.BooleanField(help_text="Places are offered as rounds need them.")),
                (
                    "code",
                    models.CharField(
                        default=similis_server.participation.models.completion_code, max_length=10
                    ),
                ),
                ("currency", models.CharField(max_length=3)),
                ("reward", models.PositiveIntegerField()),
                ("fee", models.PositiveIntegerField(help_text="On one reward.")),
                ("places", models.PositiveIntegerField(help_text="The most that will be offered.")),
                (
                    "held",
                    models.PositiveIntegerField(
                        default=0, help_text="Places that the budget answers for."
                    ),
                ),
                ("median_seconds", models.FloatField(blank=True, null=True)),
                ("median_pay", models.PositiveIntegerField(default=0)),
                ("note", models.TextField(blank=True, help_text="Why it paused by itself.")),
                (
                    "error",
                    models.TextField(blank=True, help_text="What went wrong in the last sync."),
                ),
                (
                    "study_state",
                    models.CharField(blank=True, help_text="At the last sync.", max_length=10),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("synced_at", models.DateTimeField(blank=True, null=True)),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="campaigns",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=similis_server.studies.models.random_key, max_length=24
                    ),
                ),
                ("external_id", models.CharField(blank=True, db_index=True, max_length=64)),
                (
                    "tried_at",
                    models.DateTimeField(
                        blank=True, help_text="The last call to create it.", null=True
                    ),
                ),
                ("places", models.PositiveIntegerField(help_text="That it should have.")),
                (
                    "live",
                    models.BooleanField(
                        default=False, help_text="Opened, with nothing to change since."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("ended", "Ended"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "posted",
                    models.PositiveIntegerField(
                        default=0, help_text="Places that the service shows."
                    ),
                ),
                (
                    "taken",
                    models.PositiveIntegerField(
                        default=0, help_text="Places in hand or handed in."
                    ),
                ),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="recruiting.campaign",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "batches",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("amount", models.PositiveBigIntegerField()),
                ("fee", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("recruit", "Recruit"),
                            ("publish", "Publish"),
                            ("extend", "Extend"),
                            ("approve", "Approve"),
                            ("bonus", "Bonus"),
                        ],
                        max_length=10,
                    ),
                ),
                ("details", models.JSONField()),
                ("summary", models.TextField()),
                ("warning", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("confirmed_at", models.DateTimeField(blank=True, null=True)),
                ("confirmed_by", models.CharField(blank=True, max_length=150)),
                (
                    "campaign",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="orders",
                        to="recruiting.campaign",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="orders",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "service",
                    models.CharField(
                        choices=[("prolific", "Prolific"), ("mturk", "MTurk"), ("link", "Link")],
                        max_length=10,
                    ),
                ),
                ("person", models.CharField(blank=True, max_length=200)),
                (
                    "external_id",
                    models.CharField(
                        blank=True, help_text="Assignment or submission.", max_length=64
                    ),
                ),
                (
                    "listing",
                    models.CharField(blank=True, help_text="HIT or Prolific study.", max_length=64),
                ),
                ("submit_to", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("working", "Not submitted"),
                            ("submitted", "Submitted"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("lapsed", "Returned or timed out"),
                        ],
                        default="working",
                        max_length=10,
                    ),
                ),
                (
                    "rejection",
                    models.TextField(
                        blank=True, help_text="The researcher's reason for rejecting it."
                    ),
                ),
                ("grouped", models.BooleanField(default=False)),
                ("arrived_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_at", models.DateTimeField(blank=True, null=True)),
                ("finished_before_withdrawal", models.BooleanField(default=False)),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to="recruiting.batch",
                    ),
                ),
                (
                    "session",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="submission",
                        to="participation.session",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("amount", models.PositiveBigIntegerField()),
                ("fee", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "kind",
                    models.CharField(
                        choices=[("reward", "Reward"), ("bonus", "Bonus")], max_length=10
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("due", "Due"),
                            ("sent", "Sent"),
                            ("paid", "Paid"),
                            ("doubtful", "In doubt"),
                            ("failed", "Failed"),
                        ],
                        default="due",
                        max_length=10,
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=similis_server.studies.models.random_key, max_length=24
                    ),
                ),
                (
                    "baseline",
                    models.IntegerField(
                        blank=True,
                        help_text="Equal bonuses from elsewhere, before the first call.",
                        null=True,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("paid_at", models.DateTimeField(blank=True, null=True)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payments",
                        to="recruiting.campaign",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payments",
                        to="recruiting.submission",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("endpoint", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[("premium", "Premium"), ("barred", "Barred")], max_length=10
                    ),
                ),
                ("external_id", models.CharField(max_length=64)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="groups",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("study", "endpoint", "kind"), name="one_group_a_kind"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["study", "person"], name="recruiting__study_i_844ef6_idx"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("study", "service", "person", "external_id"),
                name="one_submission_a_person_and_place",
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(
                fields=("submission", "kind", "reason"), name="one_payment_a_reason"
            ),
        ),
    ]
