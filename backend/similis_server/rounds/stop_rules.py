"""A study stops recruiting by itself, and says why. A starter set that is done grows instead."""

import logging

from similis.forecast.stopping import Measures, has_converged
from similis_server.participation.models import Session
from similis_server.rounds.models import fits
from similis_server.studies import lifecycle, starter
from similis_server.studies.models import Study

logger = logging.getLogger(__name__)
Reason = Study.StopReason


def stop_if_done(study: Study) -> None:
    """Close an open study that has met one of its rules."""
    if study.state != Study.State.OPEN:
        return
    if reason := reason_to_stop(study):
        lifecycle.change_state(study.pk, Study.State.CLOSED, reason)
        logger.info("%s: closed. %s", study, reason.label)
    elif study.starter and _achievement(study):
        starter.open_to_all(study.pk)
        logger.info("%s: the starter set is done, and all images are in play", study)


def reason_to_stop(study: Study) -> Reason | None:
    finished = study.sessions.filter(state=Session.State.FINISHED)
    if study.max_sessions is not None and finished.count() >= study.max_sessions:
        return Reason.SESSIONS
    achieved = None if study.starter else _achievement(study)
    return None if achieved == Reason.CONVERGED and not study.stop_at_convergence else achieved


def _achievement(study: Study) -> Reason | None:
    """What the models of the stimuli now in play have reached."""
    measures = ["judgments", "probe_loss", "member_agreement", "consecutive_agreement"]
    rounds = fits(study).filter(stimuli=len(study.in_play))
    history = [Measures(*row) for row in rounds.values_list(*measures, "forecast__now__quality")]
    if history and study.target_quality and (history[-1].quality or 0) >= study.target_quality:
        return Reason.TARGET
    return Reason.CONVERGED if has_converged(history) else None
