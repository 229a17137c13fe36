"""A study's judgments and stimuli as tables: the one source of every format and release."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.interchange.formats import Json, Moment, Name, Table, plain_table
from similis.judgments.arrays import PAD
from similis_server.kinds import task_of
from similis_server.participation.judgments import answer_columns, stimulus_names
from similis_server.studies.earlier.models import ORIGIN, JudgmentFile, ready_files
from similis_server.studies.earlier.rows import row_batches
from similis_server.studies.models import Study

_LEADING = {"session": str, "participant": str, "position": int}
_TRAILING = {"rt_ms": int, "weight": float, "origin": str, "round": int, "simulated": int}
RAW_COLUMNS = {
    "reason": str,
    "consent_version": str,
    "received_at": Moment,
    "clicks": Json,
    "viewport": Json,
}
_STIMULI_A_BATCH = 2000


def judgment_table(study: Study, *, include_all: bool = False) -> Table:
    """The judgments that count. `include_all` adds the answers that do not, and raw detail."""
    return task_of(study).table(study, include_all)


def similarity_table(study: Study, include_all: bool) -> Table:
    """The same for a similarity study: what it has collected, and then what was imported."""
    trailing = _TRAILING | (RAW_COLUMNS if include_all else {})
    fields = [*_LEADING, "query", "references", "choices", *trailing]
    collected = answer_columns(study, fields, include_all=include_all)
    imported = ready_files(study)
    references = max([study.references, *(file.references for file in imported)])
    choose = max([study.choose, *(file.choose for file in imported)])
    shown = [
        "query",
        *(f"reference_{number + 1}" for number in range(references)),
        *(f"choice_{number + 1}" for number in range(choose)),
    ]
    columns = _LEADING | dict.fromkeys(shown, Name) | trailing
    parts = chain(map(_collected, collected), chain.from_iterable(map(_imported, imported)))
    return Table(columns, (_batch(columns, part) for part in parts), stimulus_names(study))


def stimulus_table(study: Study) -> Table:
    """The stimuli in the order of their indexes, with the size and checksum of each original."""
    columns = {"stimulus": str, "label": str, "width": int, "height": int, "sha256": str}
    rows = study.stimuli.order_by("index").values_list("name", *list(columns)[1:])
    batches = (
        list(rows.filter(index__gte=start, index__lt=start + _STIMULI_A_BATCH))
        for start in range(0, study.stimulus_count, _STIMULI_A_BATCH)
    )
    return plain_table(columns, batches)


def _collected(part: dict[str, Any]) -> dict[str, Any]:
    if "reason" in part:
        graded = zip(part["reason"], part["weight"], strict=True)
        part["weight"] = [0.0 if reason else grade for reason, grade in graded]
        # Both databases give UTC, and only PostgreSQL says so.
        moments = np.array([text.removesuffix("+00") for text in part["received_at"]], "M8[us]")
        part["received_at"] = np.strings.add(np.datetime_as_string(moments), "+00:00").tolist()
    return part | {
        "session": _labels("s", part["session"]),
        "participant": _labels("p", part["participant"]),
        "simulated": [int(flag in ("1", "true")) for flag in part["simulated"]],
    }


def _imported(file: JudgmentFile) -> Iterator[dict[str, Any]]:
    for rows in row_batches(file):
        yield {name: rows[name] for name in ("query", "references", "choices")} | {
            "session": _labels(f"f{file.pk}s", rows["session"].tolist()),
            "participant": _labels(f"f{file.pk}p", rows["participant"].tolist()),
            **{name: _unpadded(rows[name]) for name in ("weight", "rt_ms", "simulated")},
            "origin": [ORIGIN] * len(rows),
            "reason": [""] * len(rows),
        }


def _batch(columns: Mapping[str, type], part: dict[str, Any]) -> dict[str, Any]:
    """Spread references and choices over their columns, and leave empty what a source lacks."""
    references, choices = part["references"], part["choices"]
    picks = np.where(choices == PAD, PAD, np.take_along_axis(references, choices, axis=1))
    part["query"] = np.array(part["query"])
    for role, grid in (("reference", references), ("choice", picks)):
        part |= {f"{role}_{number}": cells for number, cells in enumerate(grid.T, 1)}
    no_names, nothing = np.full(len(picks), PAD), [None] * len(picks)
    return {n: part.get(n, no_names if kind is Name else nothing) for n, kind in columns.items()}


def _labels(prefix: str, numbers: list[int]) -> list[str | None]:
    """Names such as `s12`, and none where the number is -1."""
    named = {number: f"{prefix}{number}" for number in set(numbers) - {PAD}}
    return list(map(named.get, numbers))


def _unpadded(numbers: NDArray[Any]) -> list[Any]:
    return [None if number == PAD else number for number in numbers.tolist()]
