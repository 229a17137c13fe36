"""A researcher's changes to a study, with what follows from them for counts and rounds."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from similis_server.participation import quality
from similis_server.refusals import Conflict
from similis_server.rounds import stopping
from similis_server.studies import lifecycle
from similis_server.studies.models import Study


@transaction.atomic
def change_study(study_id: int, settings: Mapping[str, Any], state: str = "") -> Study:
    """Change settings and then the state, both or neither."""
    before = lifecycle.locked(study_id)
    study = lifecycle.change_settings(study_id, settings)
    if study.min_rt_ms != before.min_rt_ms:
        quality.tally(study, study.sessions.exclude(grade=None))
    if state:
        study = lifecycle.change_state(study_id, state)
    if state == Study.State.OPEN and (reason := stopping.reason_to_stop(study)):
        raise Conflict(f"{reason.label} Raise that setting to open the study.", "limit_reached")
    return study
