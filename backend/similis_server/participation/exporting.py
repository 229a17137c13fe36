"""A study's judgments as CSV, in the layout that `similis.read_judgments` reads."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from similis.judgments.cells import escape_cell
from similis_server.participation.reading import answer_batches, stimulus_names
from similis_server.studies.models import Study

_FIELDS = [
    "trial__session_id",
    "trial__session__participant_id",
    "trial__position",
    "trial__query",
    "trial__references",
    "choices",
    "rt_ms",
    "trial__session__grade",
    "trial__origin",
    "trial__round_number",
    "trial__session__simulated",
]
_RAW_FIELDS = ["reason", "trial__session__consent__version", "received_at", "clicks", "viewport"]


def judgments_csv(study: Study, *, include_all: bool = False) -> Iterator[str]:
    """Pieces of the file. `include_all` adds the answers that do not count, and raw detail."""
    header = [
        *("session", "participant", "position", "query"),
        *(f"reference_{number + 1}" for number in range(study.references)),
        *(f"choice_{number + 1}" for number in range(study.choose)),
        *("rt_ms", "weight", "origin", "round", "simulated"),
    ]
    if include_all:
        header += ["reason", "consent_version", "received_at", "clicks", "viewport"]
    yield _lines([header])

    names: list[str] = []
    fields = _FIELDS + _RAW_FIELDS if include_all else _FIELDS
    for batch in answer_batches(study, fields, include_all=include_all):
        # Read after the sessions, so that it covers images that were added a moment ago.
        names = names or [escape_cell(name) for name in stimulus_names(study)]
        yield _lines(_row(answer, names) for answer in batch)


def _row(answer: tuple[Any, ...], names: list[str]) -> list[object]:
    session, person, position, query, references, choices, rt_ms, weight, *rest = answer
    origin, round_number, simulated, *raw = rest
    if raw:
        reason, consent, received_at, clicks, viewport = raw
        weight = 0 if reason else weight
        raw = [reason, consent, received_at.isoformat(), json.dumps(clicks), json.dumps(viewport)]
    shown = [names[index] for index in references]
    return [
        *(f"s{session}", f"p{person}", position, names[query]),
        *shown,
        *[shown[choice] for choice in choices],
        *(rt_ms, weight, origin, round_number, int(simulated)),
        *raw,
    ]


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
