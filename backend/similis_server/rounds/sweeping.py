"""The periodic sweep, which notices whatever has fallen due."""

import itertools
import logging
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from similis_server.jobs import broker, heartbeats, running
from similis_server.participation.ending import end_silent_sessions
from similis_server.participation.models import Session
from similis_server.rounds import scheduling, stopping
from similis_server.studies.models import Study

logger = logging.getLogger(__name__)

SWEEPS_A_FULL_LOOK = 30
_LATELY = timedelta(minutes=5)
_sweeps = itertools.count()


def sweep() -> None:
    """Send lost jobs again, end silent sessions, close finished studies and start due rounds."""
    heartbeats.beat("sweep")
    running.resend_lapsed()
    for study in _studies_to_look_at():
        try:
            end_silent_sessions(study)
            stopping.stop_if_done(study)
            scheduling.start_if_due(study.pk)
        except Exception:
            logger.exception("The sweep of %s failed; other studies go on", study)
    broker.forget_delivered()


def _studies_to_look_at() -> QuerySet[Study]:
    """Old studies pile up and seldom change, so most sweeps pass over them."""
    studies = Study.objects.exclude(state=Study.State.DRAFT)
    if next(_sweeps) % SWEEPS_A_FULL_LOOK == 0:
        return studies
    # Naming every state lets the index find these without reading the study's other sessions.
    sessions = Session.objects.filter(study=OuterRef("pk"), state__in=Session.State.values)
    in_use = Exists(sessions.filter(last_seen_at__gt=timezone.now() - _LATELY))
    return studies.filter(Q(state=Study.State.OPEN) | Q(round_requested=True) | in_use)
