"""Work that must happen. Celery delivers; these rows remember."""

from django.db import models
from django.utils import timezone


class Job(models.Model):
    """One call of a task, deleted in the transaction that stores its result."""

    task = models.CharField(max_length=100)
    arguments = models.JSONField()
    group = models.CharField(max_length=100, db_index=True, help_text="What the work belongs to.")
    attempts = models.PositiveIntegerField(default=0)
    leased_until = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.task} for {self.group}"


class Heartbeat(models.Model):
    """When a process of some role was last known to be alive."""

    role = models.CharField(max_length=20, primary_key=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.role
