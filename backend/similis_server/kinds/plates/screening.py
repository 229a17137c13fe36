"""Plates before a similarity study's task, to flag machines. A flag changes no weight or pay."""

from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from similis_server.core import sql
from similis_server.core.jobs.leases import enqueue
from similis_server.kinds.plates.models import TRIAL_KIND, Screening
from similis_server.participation.models import Answer, Origin, Session
from similis_server.studies import lifecycle
from similis_server.studies.models import Study


def screened_sessions(study: Study) -> QuerySet[Session]:
    """Sessions that have answered a screening plate, each with how many it `misread`."""
    answers = Answer.objects.filter(trial__origin=Origin.SCREENING, trial__kind=TRIAL_KIND)
    own = answers.filter(trial__session=OuterRef("pk")).values("trial__session")
    right = study.plates.filter(pk=OuterRef("trial__item"), text__iexact=OuterRef("response"))
    misread = own.filter(~Exists(right)).annotate(count=Count("pk")).values("count")
    # A study that never had screening need not have its trials read to find that out.
    screened = Screening.objects.filter(study=study).exists()
    sessions = study.sessions.filter(Exists(own)) if screened else study.sessions.none()
    return sessions.annotate(misread=Coalesce(Subquery(misread), 0))


def flagged_sessions(study: Study) -> QuerySet[Session]:
    """Those that misread more than half, whatever the case of the letters, newest first."""
    return screened_sessions(study).filter(Q(misread__gt=SCREENING_PLATES // 2)).order_by("-pk")


def report(study: Study) -> dict[str, Any]:
    """The switch, how many sessions were screened, and those that are flagged."""
    switch = Screening.objects.filter(study=study).first() or Screening()
    return {
        "enabled": switch.enabled,
        "ready": switch.ready,
        "error": switch.error,
        "screened": screened_sessions(study).count(),
        "flagged": flagged_sessions(study),
    }


SCREENING_PLATES = 4


@transaction.atomic
def switch_screening(study: Study, enabled: bool) -> None:
    """New sessions follow the switch, as soon as a worker has drawn the plates."""
    lifecycle.require_similarity(study, "screening")
    lifecycle.locked(study.pk)
    screening, _ = Screening.objects.get_or_create(study=study)
    if enabled and not (screening.ready or screening.enabled):
        enqueue("compute.draw_screening", f"screening {study.pk}", study_id=study.pk)
    screening.enabled, screening.error = enabled, ""
    screening.save(update_fields=["enabled", "error"])


def opening_plates(study: Study) -> int:
    """How many screening plates a new session of the study begins with."""
    screening = sql.find(Screening, "study_id", study.pk)
    return SCREENING_PLATES if screening and screening.enabled and screening.ready else 0
