"""Which of a study's drawn plates a session is shown."""

import numpy as np

from similis.plates.scoring import score
from similis.plates.threshold import next_contrast
from similis_server.kinds.plates.models import DrawnPlate
from similis_server.participation.kind import Dealt
from similis_server.participation.models import Origin, Session
from similis_server.studies.models import Study

Use = DrawnPlate.Use

_USES = {
    Origin.FIXED: Use.FIXED,
    Origin.ADAPTIVE: Use.ADAPTIVE,
    Origin.CATCH: Use.MASK,
    Origin.SCREENING: Use.SCREENING,
}


def origin_in(study: Study) -> Origin:
    """Whether a plate study's trials are fixed or adaptive."""
    return Origin.ADAPTIVE if study.plates.filter(use=Use.ADAPTIVE).exists() else Origin.FIXED


def for_session(study: Study, rng: np.random.Generator) -> tuple[list[Dealt], list[Dealt]]:
    """A plate study's trials for one session, unsaved; and apart, its masks."""
    count = study.session_trials - study.catch_trials
    if origin_in(study) == Origin.ADAPTIVE:
        trials = [_trial(Origin.ADAPTIVE, None) for _ in range(count)]
    else:
        trials = deal(study, Origin.FIXED, count, rng)
    return trials, deal(study, Origin.CATCH, study.catch_trials, rng)


def deal(study: Study, origin: Origin, count: int, rng: np.random.Generator) -> list[Dealt]:
    """Unsaved trials of plates at random. None comes twice unless there are too few."""
    if not count:
        return []
    drawn = list(study.plates.filter(use=_USES[origin]).values_list("pk", flat=True))
    return [_trial(origin, plate) for plate in np.resize(rng.permutation(drawn), count).tolist()]


def choose_plate(session: Session, trial: Dealt) -> None:
    """Give an adaptive trial the plate whose answer should say most about the threshold."""
    if trial.plate_id:
        return
    earlier = session.trials.filter(origin=Origin.ADAPTIVE, answer__isnull=False)
    answers = list(
        earlier.values_list("plate", "plate__contrast", "plate__text", "answer__response")
    )
    drawn = session.study.plates.filter(use=Use.ADAPTIVE)
    unseen = drawn.exclude(pk__in=[plate for plate, *_ in answers])
    candidates = unseen if unseen.exists() else drawn
    contrast = next_contrast(
        [contrast for _, contrast, _, _ in answers],
        [score(text, response or "").exact for _, _, text, response in answers],
        list(candidates.order_by("contrast").values_list("contrast", flat=True).distinct()),
    )
    chosen = candidates.filter(contrast=contrast).order_by("?")[0]
    # Of two tabs that ask at once, both show the plate of the first.
    stored = session.trials.filter(position=trial.position)
    stored.filter(plate=None).update(plate=chosen)
    trial.plate_id = stored.values_list("plate", flat=True).get()


def _trial(origin: Origin, plate_id: int | None) -> Dealt:
    return Dealt(origin=origin, query=0, references=[], plate_id=plate_id)
