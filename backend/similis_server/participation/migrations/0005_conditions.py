from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("participation", "0004_wording"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="condition",
            field=models.CharField(blank=True, max_length=40),
        ),
    ]
