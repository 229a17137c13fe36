"""A study's plates as rows from which `similis plates read` draws them again for a model."""

from typing import Any

from similis_server.kinds.plates.models import DrawnPlate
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
