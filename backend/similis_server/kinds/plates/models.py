"""Plates that were drawn ahead for a study, its screening switch, and what models read."""

from django.db import models

from similis_server.studies.models import Study, random_key

STUDY_KIND = "plates"
TRIAL_KIND = "plate"


class DrawnPlate(models.Model):
    """A stored image and the recipe that draws it again. Only `key` reaches a participant."""

    class Use(models.TextChoices):
        FIXED = "fixed"
        ADAPTIVE = "adaptive"
        MASK = "mask"
        SCREENING = "screening"
        PRACTICE = "practice"

    study = models.ForeignKey(Study, models.CASCADE, related_name="plates", db_index=False)
    key = models.CharField(max_length=24, default=random_key)
    use = models.CharField(max_length=10, choices=Use)
    text = models.CharField(max_length=2)
    task = models.CharField(max_length=12)
    pair = models.CharField(max_length=100)
    ground = models.CharField(max_length=7)
    figure = models.CharField(max_length=7)
    contrast = models.FloatField(help_text="CIEDE2000 between ground and figure.")
    seed = models.BigIntegerField()
    geometry = models.CharField(max_length=10)

    class Meta:
        indexes = [models.Index(fields=["study", "use", "contrast"])]

    def __str__(self) -> str:
        return f"{self.use} plate {self.pk}"


class Screening(models.Model):
    """Whether a similarity study's sessions begin with plates, once those are drawn."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    enabled = models.BooleanField(default=False)
    ready = models.BooleanField(default=False)
    error = models.TextField(blank=True, help_text="Why the plates could not be drawn.")

    def __str__(self) -> str:
        return f"screening of {self.study}"


class ModelRun(models.Model):
    """One model's readings of a study's plates. They are never among the study's answers."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="model_runs", db_index=False)
    reader = models.CharField(max_length=200)
    readings = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "reader"], name="one_run_a_reader")]

    def __str__(self) -> str:
        return self.reader


def plate_name(study_key: str, key: str) -> str:
    return f"studies/{study_key}/plates/{key}.png"


def plate_url(study: Study, key: str) -> str:
    """Two random keys, which say nothing of the text, the colours or the plate's use."""
    return f"/api/v1/plates/{study.key}/{key}.png"
