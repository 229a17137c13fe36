"""Sessions and their answers as a researcher looks through them."""

from itertools import groupby
from typing import Any

from django.db.models import Q, QuerySet

from similis_server.core.refusals import NotFound
from similis_server.kinds import all_kinds
from similis_server.participation.models import Session
from similis_server.participation.quality import answers_with_reason, sessions_with_reason
from similis_server.studies.models import Study

SESSIONS_A_PAGE = 50


def find_sessions(study: Study, wanted: str = "") -> QuerySet[Session]:
    """The study's sessions, newest first: all, or those with that completion code or ID."""
    sessions = sessions_with_reason(study).select_related("participant").order_by("-pk")
    if wanted := wanted.replace("\0", "").strip():
        code = wanted.replace(" ", "").upper()
        return sessions.filter(Q(completion_code=code) | Q(participant__external_id=wanted))
    return sessions


def get_session(study: Study, number: int) -> Session:
    if session := find_sessions(study).filter(pk=number).first():
        return session
    raise NotFound(f"{study} has no session {number}.", "not_found")


def answers_of(session: Session) -> list[dict[str, Any]]:
    """The session's answers in order, each as its kind describes it."""
    own = answers_with_reason(session.study, screening=True).filter(trial__session=session)
    reviewed = []
    ordered = own.select_related("trial").order_by("trial__position")
    for kind, run in groupby(ordered, lambda answer: answer.trial.kind):
        answers: list[Any] = list(run)
        described = all_kinds()[kind].review(session.study, answers)
        reviewed += [
            {"position": answer.trial.position, "kind": kind, "origin": answer.trial.origin}
            | {**details, "rt_ms": answer.rt_ms, "reason": answer.reason}
            for answer, details in zip(answers, described, strict=True)
        ]
    return reviewed
