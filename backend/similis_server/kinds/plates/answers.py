"""People's answers to plates, as rows for an export."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from similis.plates.readings import PEOPLE, score
from similis_server.kinds.plates.models import TRIAL_KIND
from similis_server.kinds.plates.readings import PLATE_COLUMNS, plate_cells
from similis_server.participation.quality import answers_with_reason
from similis_server.studies.models import Study

_SESSIONS_A_BATCH = 50
_COLUMNS = {
    **{"reader": str, "session": str, "participant": str, "position": int},
    **PLATE_COLUMNS,
    **{"response": str, "exact": int, "ignoring_case": int, "characters": float},
    **{"rt_ms": int, "weight": float, "origin": str, "simulated": int},
}
_RAW_COLUMNS = {"reason": str, "consent_version": str, "received_at": str, "viewport": str}
_FIELDS = [
    *("trial__session", "trial__session__participant", "trial__position", "trial__item"),
    *("response", "rt_ms", "trial__session__grade", "trial__origin", "trial__session__simulated"),
]
_RAW_FIELDS = ["reason", "trial__session__consent__version", "received_at", "viewport"]


def export_table(
    study: Study, *, include_all: bool = False
) -> tuple[dict[str, type], Iterator[list[tuple[Any, ...]]]]:
    """Columns, and batches of rows by session and position, of the answers that count.

    `include_all` adds masks and excluded answers, each with its reason and a weight of 0.
    """
    return _COLUMNS | (_RAW_COLUMNS if include_all else {}), _batches(study, include_all)


def _batches(study: Study, include_all: bool) -> Iterator[list[tuple[Any, ...]]]:
    own = answers_with_reason(study, screening=True).filter(trial__kind=TRIAL_KIND)
    answers: Any = own.order_by("trial__session", "trial__position")
    if include_all:
        answers = answers.values_list(*_FIELDS, *_RAW_FIELDS)
    else:
        answers = answers.filter(Q(reason="")).values_list(*_FIELDS)
    sessions = list(study.sessions.order_by("pk").values_list("pk", flat=True))
    plates = {plate.pk: (plate.text, plate_cells(plate)) for plate in study.plates.all()}
    for start in range(0, len(sessions), _SESSIONS_A_BATCH):
        batch = answers.filter(trial__session__in=sessions[start : start + _SESSIONS_A_BATCH])
        yield [_row(answer, plates) for answer in batch]


def _row(
    answer: tuple[Any, ...], plates: dict[int, tuple[str, tuple[Any, ...]]]
) -> tuple[Any, ...]:
    session, person, position, plate, response, rt_ms, weight, origin, simulated, *raw = answer
    if raw:
        reason, consent, received_at, viewport = raw
        weight = 0 if reason else weight
        raw = [reason, consent, received_at.isoformat(), json.dumps(viewport)]
    text, cells = plates[plate]
    exact, ignoring_case, characters = score(text, response)
    return (
        *(PEOPLE, f"s{session}", f"p{person}", position),
        *cells,
        *(response, int(exact), int(ignoring_case), characters),
        *(rt_ms, weight, origin, int(simulated)),
        *raw,
    )
