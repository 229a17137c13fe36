"""When a round runs and how many trials it chooses, and the sweep that notices what is due."""

import itertools
import logging
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from similis.selection.sizes import round_size
from similis_server.core.jobs import broker, heartbeats, leases
from similis_server.core.jobs.leases import enqueue
from similis_server.participation.models import Session
from similis_server.participation.quality import count_judgments
from similis_server.participation.sessions import end_silent_sessions
from similis_server.rounds import stop_rules
from similis_server.rounds.models import Round
from similis_server.studies import lifecycle
from similis_server.studies.models import Study

REST_AFTER_FAILURE = timedelta(minutes=5)
_MOST_ROUND_SIZES = 10
_MOST_TRIALS = 10_000


def usual_trials(study: Study) -> int:
    """The study's round size, which is also how many new judgments call for the next round."""
    return study.round_trials or round_size(len(study.in_play))


def trials_wanted(study: Study) -> int:
    """A round's size, and as much again as is out with participants, since more will come."""
    usual = usual_trials(study)
    out = study.sessions.filter(state=Session.State.OPEN).count() * study.ordinary_trials
    return min(usual + out, usual * _MOST_ROUND_SIZES, max(usual, _MOST_TRIALS))


@transaction.atomic
def request_round(study_id: int) -> None:
    """Run a round now or, if one is running, right after it."""
    Study.objects.filter(pk=study_id).update(round_requested=True)
    start_if_due(study_id)


def start_if_due(study_id: int) -> None:
    """Start a round if one is called for and none is running."""
    # The first look takes no lock, so that an idle sweep never holds up an answer.
    if not _due(Study.objects.get(pk=study_id)):
        return
    with transaction.atomic():
        study = lifecycle.locked(study_id)
        if _due(study):
            last = study.rounds.last()
            started = study.rounds.create(
                number=last.number + 1 if last else 1,
                judgments=count_judgments(study),
                from_scratch=study.forget_model,
            )
            Study.objects.filter(pk=study_id).update(round_requested=False, forget_model=False)
            enqueue("compute.prepare_round", started.job_group, round_id=started.pk)


def _due(study: Study) -> bool:
    last = study.rounds.last()
    if study.kind != Study.Kind.SIMILARITY or (last and last.state == Round.State.RUNNING):
        return False
    if study.round_requested:
        return True
    if last and last.state == Round.State.FAILED:
        return last.ended_at is not None and last.ended_at < timezone.now() - REST_AFTER_FAILURE

    new = count_judgments(study) - (last.judgments if last else 0)
    if study.state != Study.State.OPEN:
        # The last model of a study takes in every judgment that was paid for.
        return new != 0 and not study.sessions.filter(state=Session.State.OPEN).exists()
    running_low = last is not None and study.pool.count() < last.trials / 2
    return new < 0 or new >= usual_trials(study) or running_low


logger = logging.getLogger(__name__)

SWEEPS_A_FULL_LOOK = 30
_LATELY = timedelta(minutes=5)
_sweeps = itertools.count()


def sweep() -> None:
    """Send lost jobs again, end silent sessions, close finished studies and start due rounds."""
    heartbeats.beat("sweep")
    leases.resend_lapsed()
    for study in _studies_to_look_at():
        try:
            end_silent_sessions(study)
            stop_rules.stop_if_done(study)
            start_if_due(study.pk)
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
