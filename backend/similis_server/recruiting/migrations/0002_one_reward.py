import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recruiting", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="stalled",
            field=models.BooleanField(
                default=False, help_text="It was full, and the service waits for word to refill it."
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="vacated",
            field=models.PositiveIntegerField(
                default=0,
                help_text="Places that were handed in and then freed, as far as acted on.",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="reserved_for",
            field=models.ForeignKey(
                blank=True,
                help_text="Its one place pays for this lapsed place's work, and no one else may take it.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="invitations",
                to="recruiting.submission",
            ),
        ),
        migrations.AddField(
            model_name="order",
            name="people",
            field=models.JSONField(blank=True, default=list, help_text="The IDs of those it pays."),
        ),
        migrations.AddField(
            model_name="submission",
            name="asked_to_return",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="submission",
            name="successor",
            field=models.ForeignKey(
                blank=True,
                help_text="The person's other place, which now holds the session that this one had.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="predecessors",
                to="recruiting.submission",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="withdrawn_answers",
            field=models.PositiveIntegerField(default=0, help_text="In all their sessions."),
        ),
        migrations.AddField(
            model_name="submission",
            name="withdrawn_code",
            field=models.CharField(blank=True, max_length=10),
        ),
        migrations.AddField(
            model_name="submission",
            name="withdrawn_key",
            field=models.UUIDField(blank=True, db_index=True, editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="batch",
            name="state",
            field=models.CharField(
                choices=[
                    ("draft", "Draft"),
                    ("scheduled", "Scheduled"),
                    ("opening", "Opening"),
                    ("open", "Open"),
                    ("paused", "Paused"),
                    ("ended", "Ended"),
                ],
                default="draft",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="campaign",
            name="synced_at",
            field=models.DateTimeField(blank=True, help_text="The last with no fault.", null=True),
        ),
        migrations.AlterField(
            model_name="order",
            name="kind",
            field=models.CharField(
                choices=[
                    ("recruit", "Recruit"),
                    ("publish", "Publish"),
                    ("extend", "Extend"),
                    ("approve", "Approve"),
                    ("compensate", "Compensate"),
                    ("bonus", "Bonus"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="payment",
            name="kind",
            field=models.CharField(
                choices=[
                    ("reward", "Reward"),
                    ("bonus", "Bonus"),
                    ("compensation", "Compensation"),
                ],
                max_length=12,
            ),
        ),
    ]
