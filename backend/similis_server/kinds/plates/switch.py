"""Turn a similarity study's screening plates on or off."""

from django.db import transaction

from similis_server.core import sql
from similis_server.core.jobs.leases import enqueue
from similis_server.kinds.plates.models import Screening
from similis_server.studies import lifecycle
from similis_server.studies.models import Study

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
