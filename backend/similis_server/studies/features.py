"""A study's image features: where they come from, and reading them back."""

from collections.abc import Sequence

from django.db import transaction

from similis.features.table import Features, stack_features
from similis_server.core.jobs.leases import enqueue
from similis_server.core.jobs.models import Job
from similis_server.studies import files, lifecycle
from similis_server.studies.models import Study

HUB_NAME = r"^[\w][\w.-]*(/[\w][\w.-]*)?$"
"""A model's name on the Hugging Face Hub, as opposed to a path that leads elsewhere."""


def queue_features(study: Study) -> None:
    """Have a worker compute the features that the study lacks. Call it in a transaction."""
    group = f"features {study.pk}"
    wanted = study.feature_model and study.featured_count < study.stimulus_count
    if wanted and not Job.objects.filter(group=group).exists():
        enqueue("compute.extract_features", group, study_id=study.pk)


@transaction.atomic
def retry_features(study_id: int) -> None:
    """Try again after a failure, such as a download that broke off."""
    study = lifecycle.locked(study_id)
    study.feature_error = ""
    study.save(update_fields=["feature_error"])
    queue_features(study)


def adopt_features(study: Study, features: Features) -> None:
    """Use the researcher's own features in place of a model's."""
    study.feature_model = study.feature_error = ""
    study.feature_files = [files.store(f"{study.folder}/features/given.npz", features.save)]
    study.featured_count = study.stimulus_count
    study.save(update_fields=["feature_model", "feature_error", "feature_files", "featured_count"])


def load_features(names: Sequence[str]) -> Features | None:
    """The features in a study's `feature_files`, as one table."""
    parts = [files.fetch(name, Features.load) for name in names]
    return stack_features(parts) if parts else None
