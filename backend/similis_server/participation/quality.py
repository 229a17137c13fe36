"""Grades and exclusions: the one definition of which answers count, and for how much.

Exclusions are derived from the stored answers and the study's settings whenever they are read,
so changing a threshold or restoring a session reverses them.
"""

from statistics import fmean

from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, Sum, Value, When
from django.db.models.functions import Coalesce

from similis_server.core.refusals import Conflict
from similis_server.kinds import task_of
from similis_server.participation.models import Answer, Origin, Session
from similis_server.studies.earlier.models import count_earlier
from similis_server.studies.models import Study


def grade(session: Session) -> float | None:
    """The mean score on the catch trials answered: None before the first, 1 if there are none."""
    if not session.trials.filter(origin=Origin.CATCH).exists():
        return 1.0
    caught = Answer.objects.filter(trial__session=session, trial__origin=Origin.CATCH)
    scores = task_of(session.study).score(session.study, list(caught.select_related("trial")))
    return fmean(scores) if scores else None


def _session_faults(study: Study, path: str = "") -> dict[str, Q]:
    return {
        "researcher": Q(**{f"{path}excluded": True}),
        "ungraded": Q(**{f"{path}grade__isnull": True}),
        "low_grade": Q(**{f"{path}grade__lt": study.min_grade}) | Q(**{f"{path}grade": 0}),
    }


def _answer_faults(study: Study) -> dict[str, Q]:
    # Seeing nothing is rightly quick, so dropping such answers would leave only the hits. An
    # adaptive run's estimate needs every answer that steered it.
    timed = ~Q(response="") & ~Q(trial__origin=Origin.ADAPTIVE)
    too_fast = Q(rt_ms__lt=study.min_rt_ms) & timed
    return {"catch": Q(trial__origin=Origin.CATCH), "too_fast": too_fast}


def _first_fault(faults: dict[str, Q]) -> Case:
    return Case(*(When(test, then=Value(name)) for name, test in faults.items()), default=Value(""))


def sessions_with_reason(study: Study) -> QuerySet[Session]:
    """The study's sessions, each with the `reason` why it does not count, or ""."""
    return study.sessions.annotate(reason=_first_fault(_session_faults(study)))


def answers_with_reason(study: Study, *, screening: bool = False) -> QuerySet[Answer]:
    """The answers to the study's own task, each with the `reason` why it is no judgment, or "".

    `screening` adds those to the trials before it.
    """
    answers, faults = _on_task(), _answer_faults(study) | _session_faults(study, "trial__session__")
    if screening:
        answers = Answer.objects.all()
        faults = {"screening": Q(trial__origin=Origin.SCREENING)} | faults
    return answers.filter(trial__session__study=study).annotate(reason=_first_fault(faults))


def _on_task() -> QuerySet[Answer]:
    return Answer.objects.exclude(trial__origin=Origin.SCREENING)


def tally(study: Study, sessions: QuerySet[Session]) -> None:
    """Store each session's `usable_answers`, which lets counts skip the answers themselves."""
    usable = (
        _on_task()
        .filter(trial__session=OuterRef("pk"))
        .filter(*(~fault for fault in _answer_faults(study).values()))
        .values("trial__session")
        .annotate(count=Count("pk"))
        .values("count")
    )
    sessions.update(usable_answers=Coalesce(Subquery(usable), 0))


def count_judgments(study: Study) -> int:
    """How many answers count: the rows of the default export."""
    counted = sessions_with_reason(study).filter(Q(reason=""))
    answered = counted.aggregate(total=Sum("usable_answers", default=0))["total"]
    return int(answered) + count_earlier(study)


def require_judgments(study: Study) -> None:
    if not count_judgments(study):
        raise Conflict("The study has no judgments yet.", "no_judgments")
