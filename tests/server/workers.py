"""Run queued jobs in the test's own process, through the tasks that Celery would call."""

from django.utils import timezone

from similis_server.core.jobs.models import Job
from similis_workers import tasks


def run_job(job):
    tasks.app.tasks[job.task].run(job.pk)


def run_jobs(order="pk"):
    """Run jobs until none is ready, and return the names of their tasks."""
    done = []
    while job := Job.objects.filter(leased_until__lte=timezone.now()).order_by(order).first():
        run_job(job)
        done.append(job.task)
    return done
