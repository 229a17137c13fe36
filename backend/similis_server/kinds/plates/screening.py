"""Sessions whose screening plates suggest a machine. A flag changes no weight and no pay."""

from typing import Any

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Lower
from django.db.models.lookups import Exact

from similis_server.kinds.plates.models import Screening
from similis_server.kinds.plates.switch import SCREENING_PLATES
from similis_server.participation.models import Origin, Session
from similis_server.studies.models import Study


def screened_sessions(study: Study) -> QuerySet[Session]:
    """Sessions that have answered a screening plate, each with how many it `misread`."""
    answered = study.sessions.filter(trials__origin=Origin.SCREENING, trials__answer__isnull=False)
    if not Screening.objects.filter(study=study).exists():
        # Finding that out from the trials would read them all.
        answered = answered.none()
    right = Q(Exact(Lower("trials__answer__response"), Lower("trials__plate__text")))
    return answered.annotate(misread=Count("trials") - Count("trials", filter=right))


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
