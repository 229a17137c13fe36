"""Store one answer, exactly once. This is the busiest path, so it makes three small queries."""

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from similis_server.participation import pool
from similis_server.participation.models import Answer, Session, Trial
from similis_server.refusals import Conflict, NotFound, Refusal


def record_answer(session_key: str, position: int, answer: Answer) -> bool:
    """Store an unsaved answer. False means that the same one was there already."""
    trial = Trial.objects.filter(session__key=session_key, position=position)
    found = trial.values_list(
        "pk", "session_id", "references", "plate_id", "session__study__choose"
    )
    if not found:
        raise NotFound(f"This session has no position {position}.", "not_found")
    answer.trial_id, session_id, references, plate_id, choose = found[0]
    if references:
        _check_ranking(answer, len(references), choose)
    elif plate_id is None:
        raise Conflict("This trial's plate depends on earlier answers.", "not_yet_shown")
    elif answer.response is None or answer.choices:
        raise Refusal('response: Give the two characters, or "" if they cannot be seen.')

    try:
        with transaction.atomic():
            _count_answer(session_id)
            answer.save(force_insert=True)
    except IntegrityError:
        # The trial is the answer's primary key, so of any number of tries one gets through.
        stored = Answer.objects.filter(pk=answer.trial_id).values_list("choices", "response")
        if stored.first() != (answer.choices, answer.response):
            raise Conflict(
                "This trial already has a different answer.", "answer_conflict"
            ) from None
        return False
    return True


def _count_answer(session_id: int) -> None:
    """Count an answer, which locks the session's row, and reopen the session if it was given up."""
    session = Session.objects.filter(pk=session_id)
    counted = {"answered": F("answered") + 1, "last_seen_at": timezone.now(), "address_digest": ""}
    if not session.filter(state=Session.State.OPEN).update(**counted):
        session.update(state=Session.State.OPEN, grade=None, sound_answers=0, **counted)
        pool.withdraw(session_id)


def _check_ranking(answer: Answer, references: int, choose: int) -> None:
    valid = set(answer.choices) & set(range(references))
    if answer.response is not None or not len(answer.choices) == len(valid) == choose:
        raise Refusal(f"choices: Give {choose} different numbers from 0 to {references - 1}.")
