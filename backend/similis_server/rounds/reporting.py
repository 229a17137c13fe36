"""How a study stands, for the dashboard, the API and the command alike."""

from dataclasses import dataclass

from similis_server.jobs import heartbeats
from similis_server.participation.counting import Counts, count
from similis_server.rounds.models import Round, latest_fit
from similis_server.studies.models import Study


@dataclass(frozen=True)
class Status:
    study: Study
    counts: Counts
    rounds: int
    """How many have finished."""
    last_round: Round | None
    fit: Round | None
    """The round that made the current model."""
    features: str
    """The state of the image features, in words."""
    worker_faults: list[str]


def status_of(study: Study) -> Status:
    return Status(
        study=study,
        counts=count(study),
        rounds=study.rounds.filter(state=Round.State.FINISHED).count(),
        last_round=study.rounds.last(),
        fit=latest_fit(study),
        features=_features_in_words(study),
        worker_faults=heartbeats.faults(),
    )


def _features_in_words(study: Study) -> str:
    if study.feature_error:
        return f"Running without. {study.feature_error}"
    if not study.feature_model:
        return "From your file" if study.feature_files else "None"
    if study.featured_count < study.stimulus_count:
        done = f"{study.featured_count:,} of {study.stimulus_count:,}"
        return f"Computing with {study.feature_model}: {done} images"
    return study.feature_model
