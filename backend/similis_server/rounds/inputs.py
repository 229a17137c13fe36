"""What a round reads from the database, as arrays over the stimuli in play."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.judgments.arrays import Judgments, Trials
from similis_server.participation.models import Origin, Session, Trial
from similis_server.participation.reading import answer_batches, stimulus_names
from similis_server.studies.models import Study

_FIELDS = ["trial__query", "trial__references", "choices"]
_FIELDS += ["trial__session__grade", "trial__session_id", "trial__origin"]


@dataclass(frozen=True)
class Snapshot:
    """The judgments at one moment. `indexes` gives each of their stimuli's index in the study."""

    training: Judgments
    probes: Judgments
    indexes: NDArray[np.int32]


def take_snapshot(study: Study) -> Snapshot:
    """The judgments that count and that show only stimuli in play."""
    columns: list[list[NDArray[Any]]] = [[] for _ in _FIELDS]
    for batch in filter(None, answer_batches(study, _FIELDS)):
        *numbers, origins = zip(*batch, strict=True)
        arrays = [*map(np.array, numbers), np.array(origins) == Origin.PROBE.value]
        for column, array in zip(columns, arrays, strict=True):
            column.append(array)
    empty = [(0,), (0, study.references), (0, study.choose), (0,), (0,), (0,)]
    query, references, choices, weight, session, probe = (
        np.concatenate(column) if column else np.zeros(shape, dtype=np.int32)
        for column, shape in zip(columns, empty, strict=True)
    )

    names = stimulus_names(study)
    indexes = np.array(study.in_play, dtype=np.int32)
    query, references, kept = _among(indexes, query, references)
    in_play = tuple(names[index] for index in indexes)
    judgments = Judgments(in_play, query, references, choices[kept], weight[kept], session[kept])
    is_probe = probe[kept].astype(bool)
    return Snapshot(judgments.subset(~is_probe), judgments.subset(is_probe), indexes)


def digest(study: Study, training: Judgments) -> str:
    """Equal for two rounds only if a fit would have the same inputs in both."""
    about = (training.stimuli, study.dimensions, study.feature_files)
    hashed = hashlib.sha256(repr(about).encode())
    for array in (training.query, training.references, training.choices, training.weight):
        hashed.update(array.tobytes())
    return hashed.hexdigest()


def pending_trials(study: Study, indexes: NDArray[np.int32]) -> Trials:
    """Trials whose answers are yet to come: those in open sessions, and repeats on offer."""
    out = Trial.objects.filter(session__study=study, session__state=Session.State.OPEN)
    rows = [
        *out.exclude(origin__in=[Origin.CATCH, Origin.PROBE]).values_list("query", "references"),
        *study.pool.filter(repeat=True).values_list("query", "references"),
    ]
    query = np.array([row[0] for row in rows], dtype=np.int32)
    references = np.array([row[1] for row in rows], dtype=np.int32).reshape(-1, study.references)
    return Trials(*_among(indexes, query, references)[:2])


def _among(
    indexes: NDArray[np.int32], query: NDArray[Any], references: NDArray[Any]
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_]]:
    """The trials that show only `indexes`, renumbered by place among them, and which they were."""
    shown = np.column_stack([query, references])
    place = np.full(max(indexes.max(), shown.max(initial=0)) + 1, -1, dtype=np.int32)
    place[indexes] = np.arange(len(indexes))
    renumbered = place[shown]
    kept = (renumbered >= 0).all(axis=1)
    return renumbered[kept, 0], renumbered[kept, 1:], kept
