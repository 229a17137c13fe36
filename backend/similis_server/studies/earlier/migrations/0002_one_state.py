from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("earlier", "0001_initial"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="judgmentfile",
            name="one_import_a_file",
        ),
        migrations.AlterField(
            model_name="judgmentfile",
            name="state",
            field=models.CharField(
                choices=[("running", "Running"), ("finished", "Finished"), ("failed", "Failed")],
                default="running",
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="judgmentfile",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "finished")),
                fields=("study", "digest"),
                name="one_import_a_file",
            ),
        ),
        migrations.RunSQL(
            [
                "UPDATE earlier_judgmentfile SET state = 'running' WHERE state = 'reading'",
                "UPDATE earlier_judgmentfile SET state = 'finished' WHERE state = 'ready'",
            ],
            migrations.RunSQL.noop,
        ),
    ]
