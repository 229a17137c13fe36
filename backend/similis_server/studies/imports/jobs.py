"""The job that carries out an import."""

import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from similis.progress import Progress
from similis_server.core.jobs.leases import Commit
from similis_server.kinds.plates.bank import create_plate_study
from similis_server.studies import files, lifecycle
from similis_server.studies.imports import stimuli
from similis_server.studies.imports.models import Import
from similis_server.studies.imports.stimuli import ImportReport
from similis_server.studies.models import Study, random_key
from similis_server.studies.uploads import reading

_SECONDS_A_REPORT = 0.5


def carry_out(import_id: int) -> Commit:
    """Import, and record the outcome in the transaction that saves the stimuli."""
    request = Import.objects.get(pk=import_id)
    if _take_over(request):
        study = request.study or Study(slug=request.slug, key=request.key, kind=request.kind)
        with _images_of(request) as images, _importing(request, study, images) as report:
            if request.study is None:
                study.researchers.add(request.owner)
            outcome = {"added": report.added, "skipped": list(map(asdict, report.skipped))}
            if not _attempt(request).update(study=study, state=Import.State.FINISHED, **outcome):
                raise RuntimeError(f"Another worker has taken over {request}.")
    return partial(_drop_upload, request)


def fail(reason: str, import_id: int) -> None:
    """Record why the import failed."""
    running = Import.objects.filter(pk=import_id, state=Import.State.RUNNING)
    running.update(state=Import.State.FAILED, error=reason)
    _drop_upload(Import.objects.get(pk=import_id))


def _take_over(request: Import) -> bool:
    """Give this attempt a new key, and so a folder of its own, and clear the last one's.

    That worker may only have been asleep. It can then neither finish nor delete these files.
    """
    last, key = Study(key=request.key), random_key()
    if taken := _attempt(request).update(key=key):
        request.key = key
        files.delete_study_files(last)
    return bool(taken)


def _attempt(request: Import) -> QuerySet[Import]:
    return Import.objects.filter(pk=request.pk, key=request.key, state=Import.State.RUNNING)


def _importing(request: Import, study: Study, images: Path) -> AbstractContextManager[ImportReport]:
    progress = _progress_of(request)
    if request.study:
        return stimuli.more_images(study, images, progress)
    lifecycle.apply_settings(study, request.options["settings"])
    if request.kind == Study.Kind.PLATES:
        return create_plate_study(study, request.options["plates"], progress)
    return stimuli.similarity_study(study, images, request.options["features"], progress)


def _images_of(request: Import) -> AbstractContextManager[Path]:
    upload, source = request.upload, request.source
    return reading(upload, source) if upload else nullcontext(Path(source))


def _progress_of(request: Import) -> Progress:
    reported = 0.0

    def report(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > _SECONDS_A_REPORT:
            reported = time.monotonic()
            Import.objects.filter(pk=request.pk).update(done=done, total=total)

    return report


def _drop_upload(request: Import) -> None:
    if request.upload:
        transaction.on_commit(partial(default_storage.delete, request.upload), robust=True)
