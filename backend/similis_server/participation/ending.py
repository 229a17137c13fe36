"""End a session, because it is complete or because its participant has gone."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from similis_server.participation import pool, quality
from similis_server.participation.models import Session
from similis_server.refusals import Conflict
from similis_server.studies.models import Study


@transaction.atomic
def finish_session(session_id: int) -> Session:
    """Grade a session that has every answer. Doing so again changes nothing."""
    session = Session.objects.select_for_update().get(pk=session_id)
    if missing := session.total - session.answered:
        raise Conflict(f"{missing} of {session.total} trials have no answer yet.", "unanswered")
    if session.state == Session.State.OPEN:
        _end(session)
    return session


@transaction.atomic
def end_unfinished(session_id: int, silent_since: datetime | None = None) -> None:
    """End a session without its participant, unless they have answered after `silent_since`."""
    session = Session.objects.select_for_update().get(pk=session_id)
    back = silent_since is not None and session.last_seen_at > silent_since
    if session.state == Session.State.OPEN and not back:
        _end(session)


def end_silent_sessions(study: Study) -> None:
    """End each session that has had no answer for the study's `abandon_minutes`."""
    since = timezone.now() - timedelta(minutes=study.abandon_minutes)
    silent = study.sessions.filter(state=Session.State.OPEN, last_seen_at__lte=since)
    for session_id in list(silent.values_list("pk", flat=True)):
        end_unfinished(session_id, since)


def _end(session: Session) -> None:
    if session.answered == session.total:
        session.state, session.finished_at = Session.State.FINISHED, session.last_seen_at
    else:
        session.state = Session.State.ABANDONED
    session.grade, session.address_digest = quality.grade(session), ""
    session.save(update_fields=["state", "finished_at", "grade", "address_digest"])
    quality.tally(session.study, Session.objects.filter(pk=session.pk))
    pool.take_back(session)
