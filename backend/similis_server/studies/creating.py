"""Create a similarity study, and add images to one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import Any

from similis.features.table import Features
from similis.judgments.arrays import PAD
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
    study = Study(slug=slug)
    lifecycle.apply_settings(study, settings)
    with similarity_study(study, images, features, progress) as report:
        return study, report


def add_images(study: Study, images: Path, progress: Progress = silent) -> ImportReport:
    """Add the images that the study lacks. It keeps what it has learned."""
    lifecycle.require_similarity(study, "images of yours: it draws its own")
    with more_images(study, images, progress) as report:
        return report


@contextmanager
def similarity_study(
    study: Study, images: Path, features: str | Features, progress: Progress
) -> Iterator[ImportReport]:
    """Save a new study with its images and features. The block runs in the saving transaction."""
    study.feature_model = features if isinstance(features, str) else ""
    with importing.new_study(study, images, progress) as report:
        if isinstance(features, Features):
            _check_coverage(study, features)
            adopt_features(study, features)
        queue_features(study)
        yield report


@contextmanager
def more_images(study: Study, images: Path, progress: Progress = silent) -> Iterator[ImportReport]:
    """As `add_images`. The block runs in the saving transaction."""
    with importing.more_stimuli(study, images, progress) as report:
        queue_features(study)
        if report.added and not study.feature_model:
            lifecycle.refit_soon(study)
        yield report


def _check_coverage(study: Study, features: Features) -> None:
    names = list(study.stimuli.order_by("index").values_list("name", flat=True))
    if lacking := list(compress(names, features.rows_of(names) == PAD)):
        raise Refusal(f"The features lack {len(lacking):,} of the images, such as {lacking[0]!r}.")
