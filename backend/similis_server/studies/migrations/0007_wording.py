from typing import Any

from django.db import migrations, models

import similis_server.studies.wording


def keep_plain(apps: Any, schema_editor: object) -> None:
    """Stored texts were not written as Markdown."""
    apps.get_model("studies", "Study").objects.update(markdown=False)


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0006_task_choices"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="language",
            field=models.CharField(
                choices=[
                    ("en", "English"),
                    ("de", "German"),
                    ("fr", "French"),
                    ("es", "Spanish"),
                    ("zh", "Chinese"),
                    ("ja", "Japanese"),
                    ("ar", "Arabic"),
                ],
                default="en",
                help_text="Of Similis's own words. A language model translated them, unreviewed.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="markdown",
            field=models.BooleanField(
                default=True,
                help_text="Read those two as Markdown, with headings, lists and links. HTML stays text.",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="question",
            field=models.CharField(
                blank=True,
                help_text="Asked on every trial, and recorded with each session. Empty: the usual one.",
                max_length=300,
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="replacements",
            field=models.TextField(
                blank=True,
                help_text="For any of Similis's own words, a line each, such as: Next = Go on",
                max_length=50000,
                validators=[similis_server.studies.wording.validate_replacements],
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="consent_text",
            field=models.TextField(
                default="In this study you will look at pictures and say which of them look most alike.\n\nWe record your choices, their timing and the size of your screen. They may be published for research without anything that identifies you.\n\nTaking part is voluntary, and you can stop at any time by closing this page.",
                help_text="Each session keeps the version that it agreed to.",
                max_length=50000,
            ),
        ),
        migrations.RunPython(keep_plain, migrations.RunPython.noop),
    ]
