"""A participant takes their answers back."""

from django.db import transaction
from django.utils import timezone

from similis_server.core.refusals import NotFound
from similis_server.participation.models import Participant
from similis_server.recruiting.links import PARAMETERS
from similis_server.recruiting.models import FINISHED
from similis_server.studies import lifecycle
from similis_server.studies.models import Study


@transaction.atomic
def withdraw(study: Study, code: str) -> int:
    """Delete the sessions of the code's holder, and say how many answers went. Pay stands."""
    lifecycle.locked(study.pk)
    typed = "".join(filter(str.isalnum, code)).upper()
    session = study.sessions.filter(completion_code=typed).first()
    if session is None:
        raise NotFound(
            "No answers are stored under that code. It may be mistyped, or already withdrawn.",
            "not_found",
        )
    person = session.participant
    theirs = person.sessions.all()
    if person.source not in PARAMETERS:
        # Anyone can put an ID in a plain link, so a code reaches only its own browser's sessions.
        digest = session.resume_digest
        theirs = theirs.filter(resume_digest=digest) if digest else theirs.filter(pk=session.pk)
    answers = sum(row.answered for row in theirs.select_for_update())

    submissions = study.submissions.filter(session__in=theirs)
    submissions.filter(FINISHED).update(finished_before_withdrawal=True)
    submissions.update(withdrawn_at=timezone.now())
    theirs.delete()
    Participant.objects.filter(pk=person.pk, sessions=None).delete()
    if answers:
        Study.objects.filter(pk=study.pk).update(round_requested=True)
    return answers
