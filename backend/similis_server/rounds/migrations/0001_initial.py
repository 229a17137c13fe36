import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Round",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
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
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "judgments",
                    models.PositiveIntegerField(
                        help_text="That counted when it began, probes included."
                    ),
                ),
                ("inputs_digest", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "refitted",
                    models.BooleanField(
                        default=False,
                        help_text="False if nothing was new, so that it only refilled the pool.",
                    ),
                ),
                (
                    "from_scratch",
                    models.BooleanField(
                        default=False,
                        help_text="No model before this round may be built on, after a withdrawal.",
                    ),
                ),
                ("work_files", models.JSONField(default=dict, editable=False)),
                ("model_file", models.CharField(blank=True, max_length=300)),
                ("map_file", models.CharField(blank=True, max_length=300)),
                ("stimuli", models.PositiveIntegerField(default=0, help_text="In play.")),
                ("dimensions", models.PositiveSmallIntegerField(blank=True, null=True)),
                (
                    "features",
                    models.TextField(blank=True, help_text="The features that shaped the model."),
                ),
                (
                    "heldout_loss",
                    models.FloatField(blank=True, help_text="Mean over the members.", null=True),
                ),
                (
                    "probe_loss",
                    models.FloatField(blank=True, help_text="Nats a probe trial.", null=True),
                ),
                ("member_agreement", models.FloatField(blank=True, null=True)),
                ("consecutive_agreement", models.FloatField(blank=True, null=True)),
                ("forecast", models.JSONField(blank=True, null=True)),
                ("trials", models.PositiveIntegerField(default=0, help_text="Put into the pool.")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rounds",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["study_id", "number"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "number"), name="one_round_a_number"),
                    models.UniqueConstraint(
                        condition=models.Q(("state", "running")),
                        fields=("study",),
                        name="one_round_at_a_time",
                    ),
                ],
            },
        ),
    ]
