"""A study's judgments as a release holds them, and the counts that describe them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from similis.errors import SimilisError
from similis_server.participation.models import Origin
from similis_server.results.formats import Table
from similis_server.results.tables import RAW_COLUMNS, judgment_table, labels
from similis_server.studies.models import Study

_ROWS_A_BATCH = 10_000


@dataclass(frozen=True)
class Counts:
    """All are of one pass over the answers, so they add up even while a study is running."""

    answers: int
    excluded: dict[str, int]
    """Answers by the reason why they do not count."""
    judgments: int
    origins: dict[str, int]
    simulated: int
    sessions: int
    participants: int


def anonymous_judgments(study: Study) -> tuple[Table, Table, Counts]:
    """The judgments that train a model, and the probes, without times of day, clicks or screens.

    People and sessions are numbered anew by a draw that is not kept, and rows follow those
    numbers, so that neither leads back to the database or to a recruiter's list of arrivals.
    """
    source, reasons, kept = judgment_table(study, include_all=True), Counter[str](), []
    for batch in source.batches:
        reasons.update(batch["reason"].to_pylist())
        kept.append(batch.filter(pc.field("reason") == "").drop_columns(list(RAW_COLUMNS)))
    if not (count := reasons.pop("", 0)):
        raise SimilisError("No judgment counts at present.")

    rows, rng, numbers = pa.Table.from_batches(kept), np.random.default_rng(), {}
    for name in ("session", "participant"):
        coded = rows[name].combine_chunks().dictionary_encode()
        drawn = np.append(rng.permutation(len(coded.dictionary)) + 1, -1)
        numbers[name] = drawn[coded.indices.fill_null(-1).to_numpy()]
        rows = rows.set_column(rows.column_names.index(name), name, labels(name[0], numbers[name]))
    rows = rows.take(np.argsort(numbers["session"], kind="stable"))

    counts = Counts(
        answers=count + reasons.total(),
        excluded=dict(reasons),
        judgments=count,
        origins=dict(sorted(Counter(rows["origin"].to_pylist()).items())),
        simulated=pc.sum(rows["simulated"], min_count=0).as_py(),
        sessions=pc.count_distinct(rows["session"]).as_py(),
        participants=pc.count_distinct(rows["participant"]).as_py(),
    )
    is_probe = pc.field("origin") == Origin.PROBE.value
    training, probes = (
        replace(source, schema=rows.schema, batches=rows.filter(part).to_batches(_ROWS_A_BATCH))
        for part in (~is_probe, is_probe)
    )
    return training, probes, counts
