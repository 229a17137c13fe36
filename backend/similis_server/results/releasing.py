"""A release as a chain of jobs: freeze the data, fit to the frozen files, and pack the archive.

Only workers import this.
"""

import hashlib
import json
import platform
import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files.base import File
from django.core.files.storage import default_storage
from django.template.loader import render_to_string

from similis.embedding.model import Model
from similis.errors import SimilisError
from similis.features.table import Features
from similis.interchange.coordinates import coordinates_csv
from similis.judgments.arrays import PAD
from similis.judgments.reading import read_judgment_arrays
from similis_server.jobs.running import Commit, enqueue
from similis_server.participation.models import Origin
from similis_server.results import fitting
from similis_server.results.anonymising import anonymous_judgments
from similis_server.results.exports import export_stimuli
from similis_server.results.formats import write_csv
from similis_server.results.methods import methods_paragraph
from similis_server.results.models import Release
from similis_server.results.requesting import delete_after_commit
from similis_server.studies import files
from similis_server.studies.features import load_features
from similis_server.studies.lifecycle import SETTING_NAMES
from similis_server.studies.models import Study

FORMAT_VERSION = 1

_FROZEN = ("judgments.csv", "probes.csv", "stimuli.csv", "settings.json", "counts.json")
_PACKAGES = ("similis", "numpy", "scipy", "numba", "torch", "pyro-ppl")


def advance(release_id: int) -> Commit:
    """Take the next step."""
    release = Release.objects.select_related("study").get(pk=release_id)
    work, folder = release.work_files, f"{release.folder}/work"
    with TemporaryDirectory() as name:
        if not work:
            return partial(_go_on, release, _freeze(release.study, folder, Path(name)))
        settings = files.fetch(work["settings.json"], json.load)
        if step := fitting.fit_step(work, folder, settings["dimensions"], settings["seed"]):
            return partial(_go_on, release, step)
        _pack(release, settings, Path(name))
    return partial(_end, release, Release.State.READY)


def fail(reason: str, release_id: int) -> None:
    """Record why there is no archive. The next release takes this one's number."""
    release = Release.objects.get(pk=release_id)
    release.error = reason
    _end(release, Release.State.FAILED)


def _freeze(study: Study, folder: str, scratch: Path) -> dict[str, str]:
    """Store the data files, and what `similis fit` would read from them."""
    training, probes, counts = anonymous_judgments(study)
    if counts.judgments == counts.origins.get(Origin.PROBE):
        raise SimilisError("Only probe trials count at present, and no model is trained on them.")
    _write(scratch / "judgments.csv", write_csv(training))
    _write(scratch / "probes.csv", write_csv(probes))
    _write(scratch / "stimuli.csv", export_stimuli(study))
    _write_json(scratch / "settings.json", {name: getattr(study, name) for name in SETTING_NAMES})
    _write_json(scratch / "counts.json", asdict(counts))
    work = {name: _store(scratch / name, folder) for name in _FROZEN}

    judgments = read_judgment_arrays(scratch / "judgments.csv")
    work["judgments"] = files.store(f"{folder}/judgments.npz", judgments.save)
    if features := load_features(study.feature_files):
        # Only the judged stimuli, since `similis fit` would add any others to the model.
        rows = features.rows_of(judgments.stimuli)
        names = [name for name, row in zip(judgments.stimuli, rows, strict=True) if row != PAD]
        source = PurePath(features.source)
        public = source.name if source.is_absolute() else features.source
        judged = Features(tuple(names), features.values[rows[rows != PAD]], public)
        work["features"] = files.store(f"{folder}/features.npz", judged.save)
    return work


def _pack(release: Release, settings: dict[str, Any], scratch: Path) -> None:
    work, model, content = (
        release.work_files,
        fitting.fitted(release.work_files),
        scratch / "content",
    )
    content.mkdir()
    stored = {name: work[name] for name in _FROZEN[:-1]}
    for name, source in (stored | {"features.npz": work.get("features")}).items():
        if source:
            with default_storage.open(source) as file, (content / name).open("wb") as copy:
                shutil.copyfileobj(file, copy)
    model.save(content / "model.npz")
    _write(content / "embedding.csv", coordinates_csv(model))
    manifest = _manifest(release, model, settings)
    release.methods = methods_paragraph(manifest, settings)
    release.judgments = manifest["counts"]["judgments"]
    _write_json(content / "release.json", manifest)
    _write(content / "methods.txt", [f"{release.methods}\n".encode()])
    _write(content / "README.md", [render_to_string("results/release.md", manifest).encode()])
    sums = [f"{_sha256(path)}  {path.name}\n".encode() for path in sorted(content.iterdir())]
    _write(content / "SHA256SUMS", sums)

    packed = scratch / release.file_name
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(content.iterdir()):
            archive.write(path, path.name)
    release.size, release.sha256 = packed.stat().st_size, _sha256(packed)
    release.file = _store(packed, release.folder)


def _manifest(release: Release, model: Model, settings: dict[str, Any]) -> dict[str, Any]:
    options = f"--dimensions {model.dimensions} --members {model.members} --seed {model.seed}"
    prior = " --features features.npz" if model.features else ""
    return {
        "format_version": FORMAT_VERSION,
        "study": release.study.slug,
        "number": release.number,
        "note": release.note,
        "date": release.created_at.date().isoformat(),
        "counts": files.fetch(release.work_files["counts.json"], json.load),
        "model": {
            "stimuli": len(model.stimuli),
            "members": model.members,
            "dimensions": model.dimensions,
            "dimensions_chosen": settings["dimensions"] is None,
            "seed": model.seed,
            "features": model.features,
            "heldout_loss": model.heldout_loss,
        },
        "reproduce": f"similis fit judgments.csv -o refit.npz {options}{prior}",
        "software": {name: version(name) for name in _PACKAGES}
        | {"python": platform.python_version(), "machine": platform.machine()},
    }


def _go_on(release: Release, work: dict[str, str]) -> None:
    Release.objects.filter(pk=release.pk).update(work_files=release.work_files | work)
    enqueue("compute.build_release", release.job_group, release_id=release.pk)


def _end(release: Release, state: str) -> None:
    release.state, release.work_files = state, {}
    release.save()
    delete_after_commit(f"{release.folder}/work")


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def _write_json(path: Path, value: object) -> None:
    _write(path, [f"{json.dumps(value, indent=2, ensure_ascii=False, default=str)}\n".encode()])


def _store(path: Path, folder: str) -> str:
    with path.open("rb") as file:
        return default_storage.save(f"{folder}/{path.name}", File(file))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
