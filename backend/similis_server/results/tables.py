"""A study's judgments and stimuli as tables: the one source of every format and release."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from similis.judgments.arrays import PAD
from similis_server.earlier.models import ORIGIN, JudgmentFile, ready_files
from similis_server.earlier.storing import row_batches
from similis_server.participation.plate_answers import export_table
from similis_server.participation.reading import answer_columns, stimulus_names
from similis_server.results.formats import Table, plain_table
from similis_server.studies.models import Study

_LEADING = {"session": pa.string(), "participant": pa.string(), "position": pa.int32()}
_TRAILING = {
    "rt_ms": pa.int64(),
    "weight": pa.float64(),
    "origin": pa.string(),
    "round": pa.int32(),
    "simulated": pa.int8(),
}
RAW_COLUMNS = {
    "reason": pa.string(),
    "consent_version": pa.string(),
    "received_at": pa.timestamp("us", "UTC"),
    "clicks": pa.string(),
    "viewport": pa.string(),
}
_JSON_COLUMNS = ("clicks", "viewport")
_STIMULI_A_BATCH = 10_000


def judgment_table(study: Study, *, include_all: bool = False) -> Table:
    """The judgments that count. `include_all` adds the answers that do not, and raw detail."""
    if study.kind == Study.Kind.PLATES:
        answers = plain_table(*export_table(study, include_all=include_all))
        return replace(answers, nested=_JSON_COLUMNS)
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
    schema = pa.schema(_LEADING | dict.fromkeys(shown, pa.int32()) | trailing)
    parts = chain(map(_collected, collected), chain.from_iterable(map(_imported, imported)))
    batches = (_batch(schema, columns) for columns in parts)
    return Table(schema, batches, stimulus_names(study), shown, _JSON_COLUMNS)


def stimulus_table(study: Study) -> Table:
    """The stimuli in the order of their indexes, with the size and checksum of each original."""
    columns = {"stimulus": str, "label": str, "width": int, "height": int, "sha256": str}
    rows = study.stimuli.order_by("index").values_list("name", *list(columns)[1:])
    batches = (
        list(rows.filter(index__gte=start, index__lt=start + _STIMULI_A_BATCH))
        for start in range(0, study.stimulus_count, _STIMULI_A_BATCH)
    )
    return plain_table(columns, batches)


def labels(prefix: str, numbers: Any) -> pa.Array:
    """Names such as `s12`, and none where the number is -1."""
    return pc.binary_join_element_wise(prefix, _unpadded(np.asarray(numbers)).cast(pa.string()), "")


def _collected(columns: dict[str, Any]) -> dict[str, Any]:
    if "reason" in columns:
        graded = zip(columns["reason"], columns["weight"], strict=True)
        columns["weight"] = [0 if reason else grade for reason, grade in graded]
        # Both databases give UTC, and only PostgreSQL says so.
        moments = pc.replace_substring(pa.array(columns["received_at"], pa.string()), "+00", "")
        columns["received_at"] = moments.cast(pa.timestamp("us")).cast(RAW_COLUMNS["received_at"])
    return columns | {
        "session": labels("s", columns["session"]),
        "participant": labels("p", columns["participant"]),
        "simulated": pa.array(columns["simulated"], pa.string()).cast(pa.bool_()).cast(pa.int8()),
    }


def _imported(file: JudgmentFile) -> Iterator[dict[str, Any]]:
    for rows in row_batches(file):
        yield {name: rows[name] for name in ("query", "references", "choices", "weight")} | {
            "session": labels(f"f{file.pk}s", rows["session"]),
            "participant": labels(f"f{file.pk}p", rows["participant"]),
            "rt_ms": _unpadded(rows["rt_ms"]),
            "simulated": _unpadded(rows["simulated"]),
            "origin": pa.repeat(ORIGIN, len(rows)),
            "reason": pa.repeat("", len(rows)),
        }


def _batch(schema: pa.Schema, columns: dict[str, Any]) -> pa.RecordBatch:
    """Spread references and choices over their columns, and leave empty what a source lacks."""
    references, choices = columns["references"], columns["choices"]
    picks = np.where(choices == PAD, PAD, np.take_along_axis(references, choices, axis=1))
    for kind, grid in (("reference", references), ("choice", picks)):
        columns |= {f"{kind}_{number}": _unpadded(cells) for number, cells in enumerate(grid.T, 1)}
    arrays = [
        pa.array(columns[field.name], field.type)
        if field.name in columns
        else pa.nulls(len(references), field.type)
        for field in schema
    ]
    return pa.record_batch(arrays, schema=schema)


def _unpadded(numbers: NDArray[Any]) -> pa.Array:
    return pa.array(numbers, mask=numbers == PAD)
