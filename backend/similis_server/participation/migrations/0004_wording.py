from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("participation", "0003_session_checks"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="language",
            field=models.CharField(default="en", max_length=10),
        ),
        migrations.AddField(
            model_name="session",
            name="question",
            field=models.CharField(blank=True, help_text="Empty: the usual one.", max_length=300),
        ),
    ]
