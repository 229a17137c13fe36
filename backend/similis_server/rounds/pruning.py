"""Delete old models. A release holds its own copy, and each round keeps its measures."""

from datetime import timedelta
from itertools import pairwise

from django.utils import timezone

from similis_server.rounds.models import fits
from similis_server.studies import files
from similis_server.studies.models import Study

MODELS_KEPT = 3
# A download or a backup that began while a model was current must still find it.
GRACE = timedelta(hours=1)


def prune_models(study: Study) -> None:
    stored = list(fits(study).exclude(map_file=""))
    for old, successor in pairwise(stored[: 1 - MODELS_KEPT]):
        if successor.ended_at and successor.ended_at < timezone.now() - GRACE:
            files.delete_folder(old.folder)
            study.rounds.filter(model_file=old.model_file).update(model_file="", map_file="")
