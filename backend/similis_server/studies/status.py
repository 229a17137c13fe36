"""How a study stands, for the dashboard, the API and the command alike."""

from dataclasses import dataclass

from similis.forecast.cost import Cost, cost_of
from similis.forecast.outlook import Needed, Point, judgments_needed
from similis_server.core import disk
from similis_server.core.jobs import heartbeats
from similis_server.participation.counts import Counts, count, usable_share
from similis_server.recruiting.wages import expected_minutes
from similis_server.rounds.models import Round, latest_fit
from similis_server.studies.models import Study

_MILESTONES = (0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Outlook:
    """How good the embedding is, and what a target would take beyond the judgments fitted."""

    now: Point
    target: float
    """The study's own, or else the next milestone."""
    judgments: Needed
    cost: Cost
    cost_low: Cost
    cost_high: Cost


@dataclass(frozen=True)
class Status:
    study: Study
    counts: Counts
    rounds: int
    """How many have finished."""
    last_round: Round | None
    fit: Round | None
    """The round that made the current model."""
    outlook: Outlook | None
    features: str
    """The state of the image features, in words."""
    worker_faults: list[str]


def status_of(study: Study) -> Status:
    fit = latest_fit(study)
    return Status(
        study=study,
        counts=count(study),
        rounds=study.rounds.filter(state=Round.State.FINISHED).count(),
        last_round=study.rounds.last(),
        fit=fit,
        outlook=_outlook(study, fit) if fit else None,
        features=_features_in_words(study),
        worker_faults=disk.faults() + heartbeats.faults(),
    )


def _outlook(study: Study, fit: Round) -> Outlook | None:
    if fit.forecast is None:
        return None
    now = fit.forecast["now"]
    ahead = (milestone for milestone in _MILESTONES if milestone > now["quality"])
    target = study.target_quality or next(ahead, _MILESTONES[-1])
    needed = judgments_needed(fit.forecast, target)
    rates = {
        "judgments_per_session": study.ordinary_trials * usable_share(study),
        "session_minutes": expected_minutes(study),
        "hourly_pay": float(study.hourly_wage),
    }
    return Outlook(now, target, needed, *(cost_of(judgments, **rates) for judgments in needed))


def _features_in_words(study: Study) -> str:
    if study.feature_error:
        return f"Running without. {study.feature_error}"
    if not study.feature_model:
        return "From your file" if study.feature_files else "None"
    if study.featured_count < study.stimulus_count:
        done = f"{study.featured_count:,} of {study.stimulus_count:,}"
        return f"Computing with {study.feature_model}: {done} images"
    return study.feature_model
