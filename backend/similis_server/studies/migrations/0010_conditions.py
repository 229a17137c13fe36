from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0009_other_tools"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="assign_conditions",
            field=models.BooleanField(
                default=True, help_text="Give one at random, kept balanced, if a link names none."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="conditions",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="Groups to compare: each a name, or `name`, `question` and `instructions`.",
            ),
        ),
    ]
