from typing import Any

from django.db import migrations, models


def keep_the_treatment(apps: Any, editor: Any) -> None:
    """Images that are added to an existing study must be shown as its others are."""
    treatment = {"backdrop": 255, "integer": [0, 65535]}
    studies = apps.get_model("studies", "Study").objects.using(editor.connection.alias)
    studies.update(treatment=treatment)


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0004_session_checks"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="medium",
            field=models.CharField(default="image", editable=False, max_length=10),
        ),
        migrations.AddField(
            model_name="study",
            name="treatment",
            field=models.JSONField(
                default=dict, editable=False, help_text="What imports do alike to all its stimuli."
            ),
        ),
        migrations.RunPython(keep_the_treatment, migrations.RunPython.noop),
    ]
