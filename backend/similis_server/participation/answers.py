"""Store one answer, exactly once. This is the busiest path, so it is plain SQL."""

import json
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.utils import timezone

from similis_server.core import sql
from similis_server.core.refusals import Conflict, NotFound, Refusal
from similis_server.participation import pool
from similis_server.participation.models import Answer, Session

_TRIAL = """
    SELECT t.id, t.session_id, CAST(t."references" AS text), t.plate_id, study.choose
    FROM participation_session s
    JOIN participation_trial t ON t.session_id = s.id
    JOIN studies_study study ON study.id = s.study_id
    WHERE s.key = %s AND t.position = %s
"""
_COUNT = """
    UPDATE participation_session SET answered = answered + 1, last_seen_at = %s, address_digest = ''
    WHERE id = %s AND state = 'open'
"""
_LAST_POSITION = 32_767


@dataclass(frozen=True)
class Given:
    """What the participant sends of an `Answer`."""

    rt_ms: int
    choices: list[int] = field(default_factory=list)
    response: str | None = None
    clicks: list[dict[str, Any]] = field(default_factory=list)
    viewport: dict[str, Any] | None = None


def record_answer(session_key: str, position: int, given: Given) -> bool:
    """Store an answer. False means that the same one was there already."""
    found = sql.select(_TRIAL, session_key, position) if position <= _LAST_POSITION else []
    if not found:
        raise NotFound(f"This session has no position {position}.", "not_found")
    trial_id, session_id, references, plate_id, choose = found[0]
    if references := json.loads(references):
        _check_ranking(given, len(references), choose)
    elif plate_id is None:
        raise Conflict("This trial's plate depends on earlier answers.", "not_yet_shown")
    elif given.response is None or given.choices:
        raise Refusal('response: Give the two characters, or "" if they cannot be seen.')

    row = {"trial_id": trial_id, "received_at": timezone.now(), **vars(given)}
    try:
        with transaction.atomic():
            _count_answer(session_id)
            sql.insert(Answer, list(row), [list(row.values())])
    except IntegrityError:
        # The trial is the answer's primary key, so of any number of tries one gets through.
        stored = Answer.objects.filter(pk=trial_id).values_list("choices", "response").first()
        if stored is None:
            raise NotFound("This session has just been withdrawn.", "not_found") from None
        if stored != (given.choices, given.response):
            raise Conflict(
                "This trial already has a different answer.", "answer_conflict"
            ) from None
        return False
    return True


def _count_answer(session_id: int) -> None:
    """Count an answer, which locks the session's row, and reopen the session if it was given up."""
    now = timezone.now()
    if not sql.update(_COUNT, connection.ops.adapt_datetimefield_value(now), session_id):
        Session.objects.filter(pk=session_id).update(
            state=Session.State.OPEN,
            grade=None,
            sound_answers=0,
            answered=F("answered") + 1,
            last_seen_at=now,
        )
        pool.withdraw(session_id)


def _check_ranking(given: Given, references: int, choose: int) -> None:
    valid = set(given.choices) & set(range(references))
    if given.response is not None or not len(given.choices) == len(valid) == choose:
        raise Refusal(f"choices: Give {choose} different numbers from 0 to {references - 1}.")
