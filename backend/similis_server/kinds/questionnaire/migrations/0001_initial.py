import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0011_study_debriefing"),
    ]

    operations = [
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(help_text="Of its column in exports.", max_length=40)),
                (
                    "asked",
                    models.JSONField(
                        help_text="Its type, its text, and the answers that it takes."
                    ),
                ),
                (
                    "when",
                    models.CharField(
                        choices=[("before", "Before the trials"), ("after", "After the trials")],
                        max_length=10,
                    ),
                ),
                (
                    "release",
                    models.CharField(
                        choices=[
                            ("summary", "A summary"),
                            ("answers", "Each person's answer"),
                            ("nothing", "Nothing"),
                        ],
                        help_text="What a release holds.",
                        max_length=10,
                    ),
                ),
                (
                    "position",
                    models.PositiveSmallIntegerField(
                        help_text="Empty: no longer asked.", null=True
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="studies.study",
                    ),
                ),
            ],
        ),
    ]
