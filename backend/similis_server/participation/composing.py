"""Put together the trials of a new session."""

import numpy as np

from similis.selection.random_trials import random_trials
from similis_server.participation import pool
from similis_server.participation.models import Origin, Trial
from similis_server.studies.models import Study


def compose(study: Study, rng: np.random.Generator) -> list[Trial]:
    """A session's trials in order, unsaved: pooled ones, random ones for the rest, and checks."""
    trials = pool.draw(study, study.ordinary_trials)
    trials += draw_random(study, study.ordinary_trials - len(trials), Origin.RANDOM, rng)
    trials += draw_random(study, study.probe_trials, Origin.PROBE, rng)
    trials = [trials[index] for index in rng.permutation(len(trials))]

    # One catch trial falls in each equal stretch, so that a partial session is graded too.
    catches = draw_random(study, study.catch_trials, Origin.CATCH, rng)
    for stretch, catch in enumerate(catches):
        catch.references[rng.integers(study.references)] = catch.query
        start, end = (
            edge * study.session_trials // len(catches) for edge in (stretch, stretch + 1)
        )
        trials.insert(rng.integers(start, end), catch)

    for position, trial in enumerate(trials):
        trial.position = position
        # A repeated trial gets a new screen order, so that position bias does not repeat with it.
        rng.shuffle(trial.references)
    return trials


def draw_random(study: Study, count: int, origin: Origin, rng: np.random.Generator) -> list[Trial]:
    """Unsaved trials of stimuli drawn evenly from those in play."""
    in_play = study.in_play
    drawn = random_trials(len(in_play), count, study.references, rng)
    shown = drawn.references[:, : study.references].tolist()
    return [
        Trial(origin=origin, query=in_play[query], references=[in_play[i] for i in references])
        for query, references in zip(drawn.query.tolist(), shown, strict=True)
    ]
