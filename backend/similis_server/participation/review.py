"""Sessions and their answers as a researcher looks through them."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from similis_server.core.refusals import NotFound
from similis_server.participation.models import Session
from similis_server.participation.quality import answers_with_reason, sessions_with_reason
from similis_server.studies.files import image_url
from similis_server.studies.models import Study

SESSIONS_A_PAGE = 50


@dataclass(frozen=True)
class Picture:
    name: str
    image: str
    rank: int | None = None


@dataclass(frozen=True)
class ReviewedAnswer:
    position: int
    origin: str
    query: Picture
    references: list[Picture]
    choices: list[int]
    rt_ms: int
    reason: str

    @property
    def seconds(self) -> float:
        return self.rt_ms / 1000


def find_sessions(study: Study, wanted: str = "") -> QuerySet[Session]:
    """The study's sessions, newest first: all, or those with that completion code or ID."""
    sessions = sessions_with_reason(study).select_related("participant").order_by("-pk")
    if wanted := wanted.replace("\0", "").strip():
        code = wanted.replace(" ", "").upper()
        return sessions.filter(Q(completion_code=code) | Q(participant__external_id=wanted))
    return sessions


def get_session(study: Study, number: int) -> Session:
    if session := find_sessions(study).filter(pk=number).first():
        return session
    raise NotFound(f"{study} has no session {number}.", "not_found")


def answers_of(session: Session) -> list[ReviewedAnswer]:
    """The session's answers to ranking trials, with the images as they were shown."""
    study = session.study
    own = (
        answers_with_reason(study)
        .filter(trial__session=session, trial__plate=None)
        .select_related("trial")
    )
    answers = list(own.order_by("trial__position"))
    shown = {index for each in answers for index in (each.trial.query, *each.trial.references)}
    stimuli = {stimulus.index: stimulus for stimulus in study.stimuli.filter(index__in=shown)}

    def picture(index: int, rank: int | None = None, mirrored: bool = False) -> Picture:
        stimulus = stimuli[index]
        key = stimulus.mirror_key if mirrored else stimulus.key
        return Picture(stimulus.name, image_url(study, key), rank)

    reviewed = []
    for answer in answers:
        trial, ranks = answer.trial, {place: rank for rank, place in enumerate(answer.choices, 1)}
        references = [
            picture(index, ranks.get(place), mirrored=index == trial.query)
            for place, index in enumerate(trial.references)
        ]
        about = (answer.choices, answer.rt_ms, answer.reason)  # type: ignore[attr-defined]
        reviewed.append(
            ReviewedAnswer(trial.position, trial.origin, picture(trial.query), references, *about)
        )
    return reviewed
