from django.db import migrations, models

import similis_server.studies.origins


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0008_texts"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="allowed_origins",
            field=models.CharField(
                blank=True,
                help_text="Sites that may get the completion code from a frame, and call the participants' API, such as https://lab.example.org. Separate them by spaces.",
                max_length=2000,
                validators=[similis_server.studies.origins.validate_origins],
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="consent_elsewhere",
            field=models.BooleanField(
                default=False,
                help_text="No consent form is shown to anyone who has the link. Sessions record this.",
                verbose_name="consent is taken elsewhere",
            ),
        ),
    ]
