"""Store one answer, exactly once."""

from django.db import transaction
from django.utils import timezone

from similis_server.participation import pool
from similis_server.participation.models import Answer, Session, Trial
from similis_server.refusals import Conflict, NotFound, Refusal


@transaction.atomic
def record_answer(session: Session, position: int, answer: Answer) -> bool:
    """Store an unsaved answer. False means that the same one was there already."""
    choose = session.study.choose
    session = Session.objects.select_for_update().get(pk=session.pk)
    trial = session.trials.select_related("answer").filter(position=position).first()
    if trial is None:
        raise NotFound(f"This session's positions run from 0 to {session.total - 1}.", "not_found")
    if trial.references:
        _check_ranking(trial, answer, choose)
    elif trial.plate_id is None:
        raise Conflict("This trial's plate depends on earlier answers.", "not_yet_shown")
    elif answer.response is None or answer.choices:
        raise Refusal('response: Give the two characters, or "" if they cannot be seen.')
    if hasattr(trial, "answer"):
        if (trial.answer.choices, trial.answer.response) != (answer.choices, answer.response):
            raise Conflict("This trial already has a different answer.", "answer_conflict")
        return False

    answer.trial = trial
    answer.save(force_insert=True)
    if session.state == Session.State.ABANDONED:
        pool.withdraw(session)
        session.state, session.grade, session.sound_answers = Session.State.OPEN, None, 0
    session.answered += 1
    session.last_seen_at = timezone.now()
    session.save(update_fields=["state", "grade", "sound_answers", "answered", "last_seen_at"])
    return True


def _check_ranking(trial: Trial, answer: Answer, choose: int) -> None:
    valid = set(answer.choices) & set(range(len(trial.references)))
    if answer.response is not None or not len(answer.choices) == len(valid) == choose:
        raise Refusal(
            f"choices: Give {choose} different numbers from 0 to {len(trial.references) - 1}."
        )
