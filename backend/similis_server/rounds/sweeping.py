"""The periodic sweep, which notices whatever has fallen due."""

import logging

from similis_server.jobs import broker, heartbeats, running
from similis_server.participation.ending import end_silent_sessions
from similis_server.rounds import scheduling, stopping
from similis_server.studies.models import Study

logger = logging.getLogger(__name__)


def sweep() -> None:
    """Send lost jobs again, end silent sessions, close finished studies and start due rounds."""
    heartbeats.beat("sweep")
    running.resend_lapsed()
    for study in Study.objects.exclude(state=Study.State.DRAFT):
        try:
            end_silent_sessions(study)
            stopping.stop_if_done(study)
            scheduling.start_if_due(study.pk)
        except Exception:
            logger.exception("The sweep of %s failed; other studies go on", study)
    broker.forget_delivered()
