from django.db import migrations, models

import similis_server.kinds


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0005_treatment"),
    ]

    operations = [
        migrations.AlterField(
            model_name="study",
            name="task",
            field=models.CharField(
                choices=similis_server.kinds.tasks,
                default="rank",
                help_text="What people do on a trial.",
                max_length=20,
            ),
        ),
    ]
