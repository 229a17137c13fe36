from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0010_conditions"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="debriefing",
            field=models.TextField(
                blank=True,
                help_text="Shown after the last answer, before the code.",
                max_length=50000,
            ),
        ),
    ]
