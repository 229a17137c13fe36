"""Work that a worker carries out for a study."""

from typing import Any

from django.db import models

from similis_server.core.jobs.models import Job
from similis_server.studies import files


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


def discard(row: Any) -> None:
    """Delete a row that has a `job_group` and a `folder`, with its jobs and its files."""
    Job.objects.filter(group=row.job_group).delete()
    files.delete_after_commit(row.folder)
    row.delete()
