"""Read a study's answers in order, with flat memory. Exports and rounds both come through here."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from similis_server.participation.quality import answers_with_reason
from similis_server.studies.models import Study

_SESSIONS_A_BATCH = 100


def answer_batches(
    study: Study, fields: list[str], *, include_all: bool = False
) -> Iterator[list[tuple[Any, ...]]]:
    """The given fields of the study's judgments, or of all its answers, by session and position."""
    answers = answers_with_reason(study).order_by("trial__session_id", "trial__position")
    if not include_all:
        answers = answers.filter(Q(reason=""))
    sessions = list(study.sessions.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(sessions), _SESSIONS_A_BATCH):
        batch = sessions[start : start + _SESSIONS_A_BATCH]
        yield list(answers.filter(trial__session__in=batch).values_list(*fields))


def stimulus_names(study: Study) -> list[str]:
    """The name of each stimulus, by index."""
    return list(study.stimuli.order_by("index").values_list("name", flat=True))
