"""The pool of trials that rounds fill and sessions draw from. Call these inside a transaction."""

from similis_server.participation.models import Origin, PooledTrial, Session, Trial
from similis_server.studies.models import Study


def can_spare(study: Study, address_digest: str) -> bool:
    """Whether a new session from this address may draw from the pool.

    Its sessions that have no answer yet may hold as many trials as remain. So a lecture hall gets
    its share, and someone who only opens sessions cannot drain the pool.
    """
    idle = study.sessions.filter(state=Session.State.OPEN, address_digest=address_digest).count()
    return not idle or idle * study.ordinary_trials <= study.pool.count()


def draw(study: Study, count: int) -> list[Trial]:
    """Take up to `count` trials out of the pool, repeats first."""
    on_offer = study.pool.select_for_update(skip_locked=True).order_by("-repeat", "pk")
    drawn = list(on_offer[:count])
    PooledTrial.objects.filter(pk__in=[trial.pk for trial in drawn]).delete()
    return [Trial(**trial.content()) for trial in drawn]


def drop_before(study: Study, round_number: int) -> None:
    """Stop offering what older rounds chose. Repeats stay."""
    study.pool.filter(repeat=False, round_number__lt=round_number).delete()


def take_back(session: Session) -> None:
    """Offer again what an ended session leaves without a premium answer.

    Of an abandoned session only what came from the pool goes back: one random trial is as good
    as another, and people who only look in would otherwise bury the chosen trials.
    """
    trials = session.trials.filter(origin__in=[Origin.RANDOM, Origin.ACTIVE, Origin.CONFIRMATION])
    if session.premium:
        trials = trials.filter(answer=None)
    if session.state == Session.State.ABANDONED:
        trials = trials.exclude(round_number=None, repeat=False)
    returned = [
        PooledTrial(study_id=session.study_id, returned_by=session, **trial.content())
        for trial in trials.order_by("position")
    ]
    for trial in returned:
        trial.repeat |= session.state == Session.State.FINISHED
    PooledTrial.objects.bulk_create(returned)


def withdraw(session_id: int) -> None:
    """Stop offering the trials of a session that has come back to life."""
    PooledTrial.objects.filter(returned_by=session_id).delete()
