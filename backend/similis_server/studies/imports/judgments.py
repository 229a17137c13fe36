"""The job that reads a file of earlier judgments. Only workers import this."""

import hashlib
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from similis.errors import SimilisError
from similis.judgments.arrays import MAX_REFERENCES, PAD, index_in, pad_columns, plain_name
from similis.judgments.frames import from_frame
from similis.judgments.sources import read_judgments
from similis_server.core.jobs.leases import Commit
from similis_server.participation.judgments import answer_columns, stimulus_names
from similis_server.rounds.schedule import request_round
from similis_server.studies import files, lifecycle
from similis_server.studies.earlier.models import JudgmentFile, ready_files
from similis_server.studies.earlier.rows import ROW, row_batches, write_rows
from similis_server.studies.models import Study
from similis_server.studies.uploads import reading

# Two people may give the same answer to the same trial, but seldom in the same millisecond.
_MOST_SHARED_BY_CHANCE = 0.02
_IDENTIFYING = ["query", "references", "choices", "rt_ms"]


def read(file_id: int) -> Commit:
    """Check the file, and store its judgments under the study's indexes."""
    imported = JudgmentFile.objects.select_related("study").get(pk=file_id)
    with ExitStack() as stack:
        named = zip(imported.uploads, (imported.name, "The catalog"), strict=False)
        table = read_judgments(*(stack.enter_context(reading(*upload)) for upload in named))
    rows = _rows(table, imported)
    content = np.sort(_fingerprints(rows, _IDENTIFYING[:-1]))
    imported.digest = hashlib.sha256(content.tobytes()).hexdigest()
    _refuse_same_file(imported)
    _refuse_overlap(rows, imported.study)
    imported.rows_file = files.store(f"{imported.folder}/rows.npy", partial(write_rows, rows))
    imported.judgments, imported.left_out = len(rows), len(table) - len(rows)
    imported.references = (rows["references"] != PAD).sum(axis=1).max()
    imported.choose = (rows["choices"] != PAD).sum(axis=1).max()
    return partial(_adopt, imported)


def fail(reason: str, file_id: int) -> None:
    """Record why the file was not taken."""
    imported = JudgmentFile.objects.get(pk=file_id)
    imported.state, imported.error, imported.uploads = JudgmentFile.State.FAILED, reason, []
    imported.save()
    files.delete_after_commit(imported.folder)


def _adopt(imported: JudgmentFile) -> None:
    lifecycle.locked(imported.study_id)
    _refuse_same_file(imported)
    imported.state, imported.uploads = JudgmentFile.State.FINISHED, []
    imported.save()
    # The upload may name participants, and nothing needs it now.
    files.delete_after_commit(f"{imported.folder}/upload")
    request_round(imported.study_id)


def _rows(table: pd.DataFrame, imported: JudgmentFile) -> NDArray[Any]:
    """The judgments that count, with people as numbers, since the file's may be recruiters' IDs."""
    judgments = from_frame(table, imported.name)
    plain = list(map(plain_name, judgments.stimuli))
    own = stimulus_names(imported.study)
    index = np.append(index_in(plain, own), np.int32(PAD))
    unknown = np.append(index[:-1] == PAD, False)
    if unknown.any() and (not imported.skip_unknown or unknown[:-1].all()):
        raise SimilisError(
            f"{imported.name} names {unknown.sum():,} images that the study lacks, such as "
            f"{plain[unknown.argmax()]!r}; the study's names are like {own[0]!r}. Add or rename "
            "them, or ask for their judgments to be left out."
        )
    rows = np.full(len(judgments), PAD, dtype=ROW)
    rows["query"], rows["references"] = index[judgments.query], index[judgments.references]
    rows["choices"] = pad_columns(judgments.choices, MAX_REFERENCES)
    # By way of text, so that a weight of 0.1 does not come back as 0.10000000149.
    weights, which = np.unique(judgments.weight, return_inverse=True)
    rows["weight"], rows["session"] = weights.astype(str).astype(float)[which], judgments.session
    if "participant" in table:
        rows["participant"] = pd.factorize(table["participant"])[0]
    if "simulated" in table:
        rows["simulated"] = table["simulated"].astype("str").str.casefold().isin(["1", "true"])
    if "rt_ms" in table:
        times = pd.to_numeric(table["rt_ms"], errors="coerce").astype(float)
        rows["rt_ms"] = times.where(times.between(0, 1e15), PAD).round()

    known = ~(unknown[judgments.query] | unknown[judgments.references].any(axis=1))
    if not (kept := known & judgments.is_usable()).any():
        raise SimilisError(f"{imported.name} holds no judgment that this study can use.")
    return np.asarray(rows[kept])


def _refuse_same_file(imported: JudgmentFile) -> None:
    for other in ready_files(imported.study):
        if other.digest == imported.digest:
            raise SimilisError(f"These judgments were imported already, as {other.name}.")


def _refuse_overlap(rows: NDArray[Any], study: Study) -> None:
    """Refuse part of an imported file, or an export of this very study, which would count twice."""
    timed = _fingerprints(rows[rows["rt_ms"] != PAD], _IDENTIFYING)
    held = [np.zeros(0, dtype=np.uint64)]
    for file in ready_files(study):
        held += [_fingerprints(batch, _IDENTIFYING) for batch in row_batches(file)]
    for columns in answer_columns(study, _IDENTIFYING, include_all=True):
        grids = {name: pad_columns(columns[name], MAX_REFERENCES) for name in _IDENTIFYING[1:3]}
        held.append(_fingerprints(columns | grids, _IDENTIFYING))
    known = np.concatenate(held)
    shared = np.isin(timed, known).sum()
    if shared > _MOST_SHARED_BY_CHANCE * min(len(rows), len(known)):
        raise SimilisError(
            f"The study already holds {shared:,} of these {len(rows):,} judgments, with the same "
            "answers and response times. Take them out of the file, or they would count twice."
        )


def _fingerprints(columns: Any, names: list[str]) -> NDArray[Any]:
    cells = np.column_stack([columns[name] for name in names]).astype(np.int64)
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()
