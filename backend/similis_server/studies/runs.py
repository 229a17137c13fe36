"""What rounds and imports have in common."""

from django.db import models


class Run(models.Model):
    """Work that a worker carries out, and how it went."""

    class State(models.TextChoices):
        RUNNING = "running"
        FINISHED = "finished"
        FAILED = "failed"

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    error = models.TextField(blank=True)

    class Meta:
        abstract = True
