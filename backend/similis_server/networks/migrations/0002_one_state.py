from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="leaderboard",
            name="state",
            field=models.CharField(
                choices=[("running", "Running"), ("finished", "Finished"), ("failed", "Failed")],
                default="running",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="network",
            name="state",
            field=models.CharField(
                choices=[("running", "Running"), ("finished", "Finished"), ("failed", "Failed")],
                default="running",
                max_length=10,
            ),
        ),
        # The app `releases` takes the table over as it is.
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Release")]),
        migrations.RunSQL(
            [
                "UPDATE results_leaderboard SET state = 'running' WHERE state = 'working'",
                "UPDATE results_leaderboard SET state = 'finished' WHERE state = 'ready'",
            ],
            migrations.RunSQL.noop,
        ),
        migrations.RunSQL(
            [
                "UPDATE results_network SET state = 'running' WHERE state = 'working'",
                "UPDATE results_network SET state = 'finished' WHERE state = 'ready'",
            ],
            migrations.RunSQL.noop,
        ),
        migrations.RunSQL(
            [
                "UPDATE results_release SET state = 'running' WHERE state = 'working'",
                "UPDATE results_release SET state = 'finished' WHERE state = 'ready'",
            ],
            migrations.RunSQL.noop,
        ),
    ]
