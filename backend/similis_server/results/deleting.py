"""Delete a study that was made by mistake."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q

from similis_server.earlier.models import JudgmentFile
from similis_server.imports.models import Import
from similis_server.jobs.models import Job
from similis_server.refusals import Conflict
from similis_server.results.models import Leaderboard, Network, Release
from similis_server.rounds.models import Round
from similis_server.studies import files
from similis_server.studies.models import Study


def reason_to_keep(study: Study) -> str:
    """What the study holds that must never be lost, or ""."""
    kept = {
        "sessions": study.sessions.all(),
        "campaigns": study.campaigns.all(),
        "releases": study.releases.exclude(state=Release.State.FAILED),
    }
    return next((name for name, rows in kept.items() if rows.exists()), "")


@transaction.atomic
def delete_study(study: Study) -> None:
    """Delete it with its images and its unfinished work."""
    # Unlike `lifecycle.locked`, this lock also holds back a session that is starting.
    study = Study.objects.select_for_update().get(pk=study.pk)
    if kept := reason_to_keep(study):
        raise Conflict(f"{study} has {kept}, so it can be closed but not deleted.", "in_use")
    kinds: list[Any] = [Import, JudgmentFile, Leaderboard, Network, Round]
    groups = [row.job_group for kind in kinds for row in kind.objects.filter(study=study)]
    Job.objects.filter(Q(group__in=groups) | Q(arguments__study_id=study.pk)).delete()
    transaction.on_commit(partial(files.delete_study_files, study), robust=True)
    study.delete()
