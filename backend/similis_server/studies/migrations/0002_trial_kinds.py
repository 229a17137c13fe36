from django.db import migrations, models

import similis_server.kinds


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="task",
            field=models.CharField(
                default="rank", help_text="The kind of its trials.", max_length=20
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="kind",
            field=models.CharField(
                choices=similis_server.kinds.study_kinds, default="similarity", max_length=20
            ),
        ),
        migrations.RunSQL(
            "UPDATE studies_study SET task = 'plate' WHERE kind = 'plates'", migrations.RunSQL.noop
        ),
    ]
