"""Trials as the browser sees them: opaque image addresses, and nothing that marks a catch trial."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from similis_server.participation.composing import draw_random
from similis_server.participation.models import Origin, Session, Trial
from similis_server.studies.files import image_url
from similis_server.studies.models import Study

BATCH = 50


class RankTrial(TypedDict):
    position: int
    kind: str
    query: str
    references: list[str]
    choose: int


def unanswered_trials(session: Session) -> list[RankTrial]:
    """The session's next batch of trials."""
    trials = session.trials.filter(answer=None).order_by("position")[:BATCH]
    return _present(session.study, list(trials))


def practice_trial(study: Study) -> RankTrial:
    """A random trial for the instructions, the same for everyone. Its answer is not stored."""
    (trial,) = draw_random(study, 1, Origin.RANDOM, np.random.default_rng(study.seed))
    trial.position = 0
    return _present(study, [trial])[0]


def _present(study: Study, trials: Sequence[Trial]) -> list[RankTrial]:
    shown = {index for trial in trials for index in (trial.query, *trial.references)}
    rows = study.stimuli.filter(index__in=shown).values_list("index", "key", "mirror_key")
    keys = {index: (key, mirror_key) for index, key, mirror_key in rows}
    return [
        RankTrial(
            position=trial.position,
            kind="rank",
            query=image_url(study, keys[trial.query][0]),
            references=[
                image_url(study, keys[index][index == trial.query]) for index in trial.references
            ],
            choose=study.choose,
        )
        for trial in trials
    ]
