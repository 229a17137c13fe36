"""A study's plates as rows from which a model is shown them, and what models have read."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from django.db import transaction

from similis.errors import SimilisError
from similis.plates.readers.log import Reading, read_log
from similis.plates.readings import COLUMNS
from similis_server.core.refusals import Refusal, TooLarge
from similis_server.kinds.plates.models import DrawnPlate, ModelRun
from similis_server.studies import lifecycle
from similis_server.studies.models import Study

Use = DrawnPlate.Use

_STORED = {
    **{"text": str, "task": str, "pair": str, "ground": str, "figure": str},
    **{"contrast": float, "seed": int, "geometry": str},
}
PLATE_COLUMNS: dict[str, type] = {"shown": str, "mode": str, **_STORED}


def plate_cells(plate: DrawnPlate) -> tuple[Any, ...]:
    """The plate under `PLATE_COLUMNS`."""
    shown = "mask" if plate.use == Use.MASK else "plate"
    mode = "adaptive" if plate.use == Use.ADAPTIVE else "fixed"
    return shown, mode, *(getattr(plate, name) for name in _STORED)


def list_plates(study: Study) -> list[tuple[Any, ...]]:
    """Every plate that people may be shown, other than masks and the practice plate."""
    plates = study.plates.exclude(use__in=[Use.MASK, Use.PRACTICE]).order_by("pk")
    return [plate_cells(plate) for plate in plates]


MAX_MEGABYTES = 50


def add_runs(study: Study, path: Path, name: str) -> list[str]:
    """Store a file of readings, and return their readers.

    They replace what the same reader uploaded earlier of the same `_part`, and nothing else.
    """
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise TooLarge(f"{name} is over the limit of {MAX_MEGABYTES} MB.", "too_large")
    try:
        readings = read_log(path)
    except SimilisError as error:
        raise Refusal(str(error).replace(str(path), name)) from error
    if not readings:
        raise Refusal(f"{name} holds no readings.")

    own = set(list_plates(study))
    runs = defaultdict(list)
    for reading in readings:
        # A threshold run draws its own plates, and masks are the same in every study.
        own_plates = reading["mode"] == "adaptive" and "step" in reading
        compared = reading["shown"] == "plate" and not own_plates
        if compared and tuple(reading[column] for column in PLATE_COLUMNS) not in own:
            raise Refusal(
                f"{name} holds readings of plates that are not this study's. "
                "Have the model read the study's own plates.csv. If they come from `similis plates "
                "threshold`, run that command again, which marks them as its own."
            )
        kept = {column: reading[column] for column in COLUMNS}
        if not all(str(cell).isprintable() for cell in kept.values()):
            raise Refusal(f"{name} holds a reading with control characters.")
        runs[reading["reader"]].append(kept | {"error": "failed" if reading["error"] else ""})
    with transaction.atomic():
        lifecycle.locked(study.pk)
        for reader, rows in runs.items():
            run, _ = ModelRun.objects.get_or_create(
                study=study, reader=reader, defaults={"readings": []}
            )
            replaced = set(map(_part, rows))
            run.readings = [row for row in run.readings if _part(row) not in replaced] + rows
            run.save(update_fields=["readings"])
    return list(runs)


def _part(reading: Reading) -> tuple[str, str]:
    """What one command measures: fixed plates, masks, or the threshold of one task."""
    return reading["shown"], reading["task"] if reading["mode"] == "adaptive" else ""
