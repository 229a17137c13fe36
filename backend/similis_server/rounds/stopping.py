"""A study stops recruiting by itself, and says why."""

import logging

from similis_server.participation.models import Session
from similis_server.studies import lifecycle
from similis_server.studies.models import Study

logger = logging.getLogger(__name__)


def stop_if_done(study: Study) -> None:
    """Close an open study that has met one of its rules."""
    if study.state == Study.State.OPEN and (reason := reason_to_stop(study)):
        lifecycle.change_state(study.pk, Study.State.CLOSED, reason)
        logger.info("%s: closed. %s", study, reason.label)


def reason_to_stop(study: Study) -> Study.StopReason | None:
    finished = study.sessions.filter(state=Session.State.FINISHED)
    if study.max_sessions is not None and finished.count() >= study.max_sessions:
        return Study.StopReason.SESSIONS
    return None
