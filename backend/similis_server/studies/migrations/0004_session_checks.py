from typing import Any

import django.core.validators
from django.db import migrations, models


def keep_exclusions(apps: Any, schema_editor: object) -> None:
    """A study that has opened goes on counting the sessions that it counted."""
    opened = apps.get_model("studies", "Study").objects.exclude(state="draft")
    opened.update(exclude_at_chance=False)


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0003_retired_and_reopened"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="catch_image",
            field=models.CharField(
                choices=[("mirrored", "Mirrored"), ("identical", "Identical copy")],
                default="mirrored",
                help_text="How a catch trial repeats an image. Use a copy if the images are nearly alike.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="exclude_at_chance",
            field=models.BooleanField(
                default=True,
                help_text="Those that a model of other people predicts no better than chance.",
                verbose_name="exclude sessions at chance",
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="catch_trials",
            field=models.PositiveSmallIntegerField(
                default=4,
                help_text="Trials with a known answer. In a draft this follows the trial's shape.",
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="min_grade",
            field=models.FloatField(
                default=0.5,
                help_text="Sessions graded under this are excluded. In a draft it follows the shape.",
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(1),
                ],
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="min_rt_ms",
            field=models.PositiveIntegerField(
                default=1000,
                help_text="Faster answers are excluded. In a draft it follows the trial's shape.",
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(60000),
                ],
                verbose_name="minimum response time (ms)",
            ),
        ),
        migrations.RunPython(keep_exclusions, migrations.RunPython.noop),
    ]
