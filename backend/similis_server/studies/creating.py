"""Create a study, and add images to one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from similis.features.table import Features
from similis.progress import Progress, silent
from similis_server.refusals import Refusal
from similis_server.studies import importing, lifecycle
from similis_server.studies.features import adopt_features, queue_features
from similis_server.studies.importing import ImportReport
from similis_server.studies.models import Study


def create_study(
    slug: str,
    images: Path,
    *,
    settings: Mapping[str, Any],
    features: str | Features,
    progress: Progress = silent,
) -> tuple[Study, ImportReport]:
    """A draft study. `features` is a table, the name or folder of a model, or "" for none."""
    study = Study(slug=slug, feature_model=features if isinstance(features, str) else "")
    lifecycle.apply_settings(study, settings)
    with importing.new_study(study, images, progress) as report:
        if isinstance(features, Features):
            _check_coverage(study, features)
            adopt_features(study, features)
        queue_features(study)
    return study, report


def add_images(study: Study, images: Path, progress: Progress = silent) -> ImportReport:
    """Add the images that the study lacks. They join the next round."""
    with importing.more_stimuli(study, images, progress) as report:
        queue_features(study)
    return report


def _check_coverage(study: Study, features: Features) -> None:
    names = set(study.stimuli.values_list("name", flat=True))
    if lacking := sorted(names - set(features.stimuli)):
        raise Refusal(f"The features lack {len(lacking):,} of the images, such as {lacking[0]!r}.")
