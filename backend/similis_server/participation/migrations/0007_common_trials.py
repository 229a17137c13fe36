from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("participation", "0006_questionnaires"),
    ]

    operations = [
        migrations.AlterField(
            model_name="pooledtrial",
            name="origin",
            field=models.CharField(
                choices=[
                    ("random", "Random"),
                    ("active", "Active"),
                    ("confirmation", "Confirmation"),
                    ("probe", "Probe"),
                    ("common", "Common"),
                    ("repeat", "Repeat"),
                    ("catch", "Catch"),
                    ("fixed", "Fixed"),
                    ("adaptive", "Adaptive"),
                    ("screening", "Screening"),
                    ("survey", "Survey"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="trial",
            name="origin",
            field=models.CharField(
                choices=[
                    ("random", "Random"),
                    ("active", "Active"),
                    ("confirmation", "Confirmation"),
                    ("probe", "Probe"),
                    ("common", "Common"),
                    ("repeat", "Repeat"),
                    ("catch", "Catch"),
                    ("fixed", "Fixed"),
                    ("adaptive", "Adaptive"),
                    ("screening", "Screening"),
                    ("survey", "Survey"),
                ],
                max_length=12,
            ),
        ),
    ]
