"""Take in a researcher's file of earlier judgments, or take one out. A worker reads it."""

from django.core.files.base import File
from django.db import transaction

from similis_server.core.jobs.leases import enqueue
from similis_server.core.jobs.models import Job
from similis_server.rounds.schedule import request_round
from similis_server.studies import lifecycle
from similis_server.studies.earlier.models import JudgmentFile
from similis_server.studies.models import Study
from similis_server.studies.runs import discard
from similis_server.studies.uploads import keep, name_of


def import_earlier(
    study: Study, file: File[bytes], catalog: File[bytes] | None, *, skip_unknown: bool
) -> JudgmentFile:
    """Have a worker read a file of judgments into the study."""
    lifecycle.require_similarity(study, "similarity judgments")
    imported = JudgmentFile(study=study, name=name_of(file).name[-255:], skip_unknown=skip_unknown)
    imported.uploads = [
        keep(upload, f"{imported.folder}/upload/{role}")
        for role, upload in (("judgments", file), ("names", catalog))
        if upload
    ]
    with transaction.atomic():
        imported.save()
        enqueue("compute.read_earlier", imported.job_group, file_id=imported.pk)
    return imported


@transaction.atomic
def remove_earlier(imported: JudgmentFile) -> None:
    """Take an imported file's judgments out of the study, and out of its next model."""
    study = lifecycle.locked(imported.study_id)
    counted = study.earlier.filter(pk=imported.pk, state=JudgmentFile.State.FINISHED).exists()
    discard(imported)
    if counted:
        request_round(study.pk)


@transaction.atomic
def remove_unread(numbers: list[int]) -> None:
    """Give up the files with these IDs, unless their judgments are in."""
    files = JudgmentFile.objects.filter(pk__in=numbers)
    # Deleting the job waits for a worker that is storing its result.
    Job.objects.filter(group__in=[imported.job_group for imported in files]).delete()
    for imported in files.exclude(state=JudgmentFile.State.FINISHED):
        discard(imported)
