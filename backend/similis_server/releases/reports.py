"""A study as one HTML file, for a supervisor or a supplement."""

from functools import partial
from pathlib import Path

from similis.analysis.reports import report
from similis.progress import Progress
from similis.stimuli.sources import Listing, StimulusFile
from similis_server.core.refusals import NotFound
from similis_server.rounds.basis import holds_withdrawn
from similis_server.rounds.inputs import all_judgments
from similis_server.rounds.models import latest_fit
from similis_server.rounds.neighbours import stored_model
from similis_server.studies import files
from similis_server.studies.lifecycle import require_similarity
from similis_server.studies.models import Study


def write_report(study: Study, path: Path, progress: Progress) -> None:
    """Report on the judgments that count. The study's model is shown unless it lacks some of their
    stimuli or holds withdrawn answers, and then one is fitted."""
    require_similarity(study, "similarities")
    judgments, fit = all_judgments(study)[0], latest_fit(study)
    if not judgments:
        raise NotFound(f"{study.slug} has no judgments that count yet.", "no_judgments")
    model = stored_model(fit.model_file) if fit and not holds_withdrawn(study) else None
    if model and not judgments.showing_only(model.stimuli).all():
        model = None
    images = [
        StimulusFile(name, label, partial(files.fetch_bytes, files.rendition_name(study, key)))
        for name, label, key in study.stimuli.values_list("name", "label", "key")
    ]
    labels = {image.name: image.label for image in images}
    grouped = all(labels.values()) and 1 < len(set(labels.values())) < len(labels)
    report(
        judgments,
        path,
        model,
        images=Listing(images, []) if study.medium == "image" else None,
        labels=labels if grouped else None,
        title=study.slug,
        seed=study.seed,
        progress=progress,
    )
