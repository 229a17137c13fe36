"""Turn a folder or ZIP of images into a study's stimuli: all of them or, on an error, none."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction

from similis.features.table import Features
from similis.judgments.arrays import PAD
from similis.progress import Progress, silent
from similis.stimuli.preparing import Prepared, prepare_stimuli
from similis.stimuli.sources import Skipped
from similis_server.core import sql
from similis_server.core.refusals import Conflict, Refusal
from similis_server.studies import files, lifecycle
from similis_server.studies.features import adopt_features, queue_features
from similis_server.studies.models import MIN_STIMULI, SkippedFile, Stimulus, Study, random_key


@dataclass(frozen=True)
class ImportReport:
    """What an import added and what it left out."""

    added: int
    skipped: list[Skipped]


class _Stored(NamedTuple):
    """A `Stimulus` whose files are stored and whose row is not yet, in a fraction of the memory."""

    name: str
    label: str
    sha256: str
    width: int
    height: int
    key: str
    mirror_key: str


@contextmanager
def new_study(study: Study, images: Path, progress: Progress = silent) -> Iterator[ImportReport]:
    """Import `images` and save `study`. The block runs in the transaction that saves it."""
    with _stored_images(study, images, progress) as (stored, skipped):
        if len(stored) < MIN_STIMULI:
            reasons = [f"\n  {file.name}: {file.reason}" for file in skipped[:10]]
            raise Refusal(
                f"A study needs at least {MIN_STIMULI} different images, and {images} holds "
                f"{len(stored)}.{' Left out:' if skipped else ''}{''.join(reasons)}"
            )
        with _saving():
            study.save()
            yield _save_rows(study, stored, skipped)


@contextmanager
def more_stimuli(study: Study, images: Path, progress: Progress = silent) -> Iterator[ImportReport]:
    """Import those of `images` that the study lacks. The block runs in the saving transaction."""
    with _stored_images(study, images, progress) as (stored, skipped), _saving():
        study.refresh_from_db(from_queryset=Study.objects.select_for_update())
        yield _save_rows(study, stored, skipped)


@contextmanager
def _saving() -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise Conflict("Another import into this study finished first. Try again.") from error


@contextmanager
def _stored_images(
    study: Study, images: Path, progress: Progress
) -> Iterator[tuple[list[_Stored], list[Skipped]]]:
    """Store the images' files, and take them away again if the block fails."""
    known = dict(Stimulus.objects.filter(study__key=study.key).values_list("sha256", "name"))
    known_names = set(known.values())
    stored: list[_Stored] = []
    skipped: list[Skipped] = []

    def new_files() -> Iterator[tuple[str, bytes]]:
        for item in prepare_stimuli(images, progress):
            if isinstance(item, Skipped):
                skipped.append(item)
            elif known.get(item.sha256) == item.name:
                continue
            elif item.sha256 in known:
                skipped.append(Skipped(item.name, "duplicate", f"same as {known[item.sha256]}"))
            elif item.name in known_names:
                raise Conflict(f"The study already has a different image named {item.name}.")
            else:
                stored.append(_describe(item))
                contents = (item.original, item.rendition, item.mirrored)
                yield from zip(_file_names(study, stored[-1]), contents, strict=True)

    try:
        files.store_all(new_files())
        yield stored, skipped
    except BaseException:
        if known:
            for name in (name for image in stored for name in _file_names(study, image)):
                default_storage.delete(name)
        else:
            files.delete_study_files(study)
        raise


def _describe(item: Prepared) -> _Stored:
    keys = random_key(), random_key()
    return _Stored(item.name, item.label, item.sha256, item.width, item.height, *keys)


def _file_names(study: Study, image: _Stored) -> tuple[str, str, str]:
    return (
        files.original_name(study, image.key, PurePosixPath(image.name).suffix.lower()),
        files.rendition_name(study.key, image.key),
        files.rendition_name(study.key, image.mirror_key),
    )


def _save_rows(study: Study, stored: list[_Stored], skipped: list[Skipped]) -> ImportReport:
    rows = ((study.pk, index, *image) for index, image in enumerate(stored, study.stimulus_count))
    # Django's own inserts would hold SQLite's write lock, and so every answer, for seconds.
    sql.insert(Stimulus, ["study_id", "index", *_Stored._fields], rows)
    SkippedFile.objects.bulk_create(
        SkippedFile(study=study, name=file.name, kind=file.kind, reason=file.reason)
        for file in skipped
    )
    study.stimulus_count += len(stored)
    study.save(update_fields=["stimulus_count"])
    return ImportReport(len(stored), skipped)


def create_study(
    slug: str,
    images: Path,
    *,
    settings: Mapping[str, Any],
    features: str | Features,
    progress: Progress = silent,
) -> tuple[Study, ImportReport]:
    """A draft study. `features` is a table, the name or folder of a model, or "" for none."""
    study = lifecycle.new_study(slug, Study.Kind.SIMILARITY, settings)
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
    with new_study(study, images, progress) as report:
        if isinstance(features, Features):
            _check_coverage(study, features)
            adopt_features(study, features)
        queue_features(study)
        yield report


@contextmanager
def more_images(study: Study, images: Path, progress: Progress = silent) -> Iterator[ImportReport]:
    """As `add_images`. The block runs in the saving transaction."""
    with more_stimuli(study, images, progress) as report:
        queue_features(study)
        yield report


def _check_coverage(study: Study, features: Features) -> None:
    names = list(study.stimuli.order_by("index").values_list("name", flat=True))
    if lacking := list(compress(names, features.rows_of(names) == PAD)):
        raise Refusal(f"The features lack {len(lacking):,} of the images, such as {lacking[0]!r}.")
