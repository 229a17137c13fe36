"""Keep the readings that `similis plates read` and `threshold` made, to show beside people's."""

from collections import defaultdict
from pathlib import Path

from django.db import transaction

from similis.errors import SimilisError
from similis.plates.readers.log import read_log
from similis.plates.readings import COLUMNS
from similis_server.core.refusals import Refusal, TooLarge
from similis_server.kinds.plates.models import ModelRun
from similis_server.kinds.plates.readings import PLATE_COLUMNS, list_plates
from similis_server.studies.models import Study

MAX_MEGABYTES = 50


def add_runs(study: Study, path: Path, name: str) -> list[str]:
    """Store a file of readings, in place of earlier ones by the same readers. Return those."""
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
        compared = (reading["shown"], reading["mode"]) == ("plate", "fixed")
        if compared and tuple(reading[column] for column in PLATE_COLUMNS) not in own:
            raise Refusal(
                f"{name} holds readings of plates that are not this study's. "
                "Have the model read the study's own plates.csv."
            )
        kept = {column: reading[column] for column in COLUMNS}
        if not all(str(cell).isprintable() for cell in kept.values()):
            raise Refusal(f"{name} holds a reading with control characters.")
        runs[reading["reader"]].append(kept | {"error": "failed" if reading["error"] else ""})
    with transaction.atomic():
        for reader, rows in runs.items():
            ModelRun.objects.update_or_create(
                study=study, reader=reader, defaults={"readings": rows}
            )
    return list(runs)
