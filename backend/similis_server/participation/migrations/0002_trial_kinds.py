from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("participation", "0001_initial")]

    operations = [
        migrations.RenameField("session", "sound_answers", "usable_answers"),
        migrations.RemoveIndex("trial", "plate_trials"),
        migrations.AlterField(
            "trial",
            "plate",
            models.BigIntegerField(
                null=True,
                blank=True,
                help_text="What it shows, if its kind has material of its own.",
            ),
        ),
        migrations.RenameField("trial", "plate", "item"),
        migrations.AddField(
            "trial", "kind", models.CharField(max_length=20, default="rank"), preserve_default=False
        ),
        migrations.AlterField("trial", "query", models.PositiveIntegerField(null=True, blank=True)),
        migrations.AlterField(
            "pooledtrial", "query", models.PositiveIntegerField(null=True, blank=True)
        ),
        migrations.AlterField(
            "answer",
            "choices",
            models.JSONField(default=list, help_text="Places among the options, best first."),
        ),
        migrations.AlterField(
            "answer",
            "response",
            models.TextField(null=True, blank=True, help_text="What was typed."),
        ),
        migrations.RunSQL(
            "UPDATE participation_trial SET kind = 'plate', query = NULL "
            "WHERE item IS NOT NULL OR origin = 'adaptive'",
            migrations.RunSQL.noop,
        ),
    ]
