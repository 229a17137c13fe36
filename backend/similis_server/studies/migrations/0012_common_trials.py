from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0011_study_debriefing"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="common",
            field=models.JSONField(
                default=list,
                editable=False,
                help_text="The stimuli of each common trial drawn so far.",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="common_trials",
            field=models.PositiveSmallIntegerField(
                default=0,
                help_text="Trials that everyone gets, to measure agreement between people.",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="repeat_trials",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="Trials that show an earlier one of the session again."
            ),
        ),
    ]
