"""Put together the trials of a new session."""

import numpy as np

from similis.selection.random_trials import random_trials
from similis_server.participation import plate_trials
from similis_server.participation.dealt import Dealt
from similis_server.participation.models import Origin
from similis_server.plates.switching import opening_plates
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
