"""A session's trials: put together at its start, and shown so that nothing marks a catch trial."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import TypedDict

import numpy as np

from similis.selection.random_trials import random_trials
from similis_server.core import sql
from similis_server.kinds.plates import trials as plate_trials
from similis_server.kinds.plates.models import DrawnPlate, plate_url
from similis_server.kinds.plates.switch import opening_plates
from similis_server.participation.kind import Dealt
from similis_server.participation.models import Origin, Session
from similis_server.studies.files import image_addresses
from similis_server.studies.models import Study


def compose(study: Study, rng: np.random.Generator) -> list[Dealt]:
    """A session's trials in order, unsaved: screening plates if any, then the task with checks.

    It writes nothing. Its ordinary trials are random, until `pool.draw_into` replaces them.
    """
    if study.kind == Study.Kind.PLATES:
        trials, catches = plate_trials.for_session(study, rng)
    else:
        trials, catches = _rank_trials(study, rng)

    # One catch trial falls in each equal stretch, so that a partial session is graded too.
    for stretch, catch in enumerate(catches):
        start, end = (
            edge * study.session_trials // len(catches) for edge in (stretch, stretch + 1)
        )
        trials.insert(rng.integers(start, end), catch)

    trials = plate_trials.deal(study, Origin.SCREENING, opening_plates(study), rng) + trials
    for position, trial in enumerate(trials):
        trial.position = position
    return trials


def session_length(study: Study) -> int:
    """How many trials a new session has."""
    return study.session_trials + opening_plates(study)


def _rank_trials(study: Study, rng: np.random.Generator) -> tuple[list[Dealt], list[Dealt]]:
    """Ordinary trials and probes, shuffled; and apart, catch trials."""
    origins = [Origin.RANDOM] * study.ordinary_trials
    origins += [Origin.PROBE] * study.probe_trials + [Origin.CATCH] * study.catch_trials
    trials = draw_random(study, origins, rng)
    catches = [trials.pop() for _ in range(study.catch_trials)]
    for catch in catches:
        catch.references[rng.integers(study.references)] = catch.query
    return [trials[index] for index in rng.permutation(len(trials))], catches


def draw_random(study: Study, origins: list[Origin], rng: np.random.Generator) -> list[Dealt]:
    """For each origin an unsaved trial, of stimuli drawn evenly from those in play."""
    in_play = study.in_play
    drawn = random_trials(len(in_play), len(origins), study.references, rng)
    shown = drawn.references[:, : study.references].tolist()
    return [
        Dealt(origin=origin, query=in_play[query], references=[in_play[i] for i in references])
        for origin, query, references in zip(origins, drawn.query.tolist(), shown, strict=True)
    ]


BATCH = 50
_UNANSWERED = """
    SELECT origin, query, CAST("references" AS text), plate_id, position
    FROM participation_trial t
    WHERE session_id = %s AND NOT EXISTS (SELECT 1 FROM participation_answer WHERE trial_id = t.id)
    ORDER BY position LIMIT %s
"""


class RankTrial(TypedDict):
    position: int
    kind: str
    query: str
    references: list[str]
    choose: int


class PlateTrial(TypedDict):
    position: int
    kind: str
    image: str
    task: str


def unanswered_trials(session: Session) -> list[RankTrial | PlateTrial]:
    """The session's next batch. It stops before a plate that depends on an answer yet to come."""
    trials = [
        Dealt(origin, query, json.loads(references), plate_id=plate, position=position)
        for origin, query, references, plate, position in sql.select(_UNANSWERED, session.pk, BATCH)
    ]
    if adaptive := [trial for trial in trials if trial.origin == Origin.ADAPTIVE]:
        plate_trials.choose_plate(session, adaptive[0])
    ready = takewhile(lambda trial: trial.references or trial.plate_id, trials)
    return _present(session.study, list(ready))


def practice_trial(study: Study) -> dict[str, object]:
    """A trial for the instructions, the same for everyone. Its answer is not stored."""
    if study.kind == Study.Kind.PLATES:
        plate = study.plates.get(use=DrawnPlate.Use.PRACTICE)
        trial = Dealt(Origin.FIXED, 0, [], plate_id=plate.pk)
    else:
        (trial,) = draw_random(study, [Origin.RANDOM], np.random.default_rng(study.seed))
    return {**_present(study, [trial])[0], "opening_plates": opening_plates(study)}


def sample_trials(study: Study, count: int) -> list[RankTrial | PlateTrial]:
    """Trials for a researcher's preview, after a screening plate if sessions begin with those."""
    rng = np.random.default_rng()
    trials = plate_trials.deal(study, Origin.SCREENING, min(1, opening_plates(study)), rng)
    if study.kind == Study.Kind.PLATES:
        trials += plate_trials.deal(study, plate_trials.origin_in(study), count, rng)
    else:
        trials += draw_random(study, [Origin.RANDOM] * count, rng)
    for position, trial in enumerate(trials):
        trial.position = position
    return _present(study, trials[:count])


def _present(study: Study, trials: Sequence[Dealt]) -> list[RankTrial | PlateTrial]:
    address = image_addresses(study)
    plate_ids = [trial.plate_id for trial in trials if trial.plate_id]
    plates = study.plates.in_bulk(plate_ids) if plate_ids else {}

    def present(trial: Dealt) -> RankTrial | PlateTrial:
        if trial.plate_id:
            plate = plates[trial.plate_id]
            return PlateTrial(
                position=trial.position,
                kind="plate",
                image=plate_url(study, plate.key),
                task=plate.task,
            )
        return RankTrial(
            position=trial.position,
            kind="rank",
            query=address(trial.query, False),
            references=[address(index, index == trial.query) for index in trial.references],
            choose=study.choose,
        )

    return [present(trial) for trial in trials]
