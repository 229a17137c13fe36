"""Trials as the browser sees them: opaque image addresses, and nothing that marks a catch trial."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import TypedDict

import numpy as np

from similis_server import sql
from similis_server.participation import plate_trials
from similis_server.participation.addresses import image_addresses
from similis_server.participation.composing import draw_random
from similis_server.participation.dealt import Dealt
from similis_server.participation.models import Origin, Session
from similis_server.plates.files import plate_url
from similis_server.plates.models import DrawnPlate
from similis_server.plates.switching import opening_plates
from similis_server.studies.models import Study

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
