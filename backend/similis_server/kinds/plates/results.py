"""A plate study's results: people's, with uploaded models' and the paper's beside them."""

from typing import Any

from django.db.models import Q

from similis.plates import results
from similis.plates.readings import PEOPLE, Answer, answer_from
from similis.plates.results import Row
from similis_server.core.charts import Chart, Series
from similis_server.kinds.plates.models import TRIAL_KIND
from similis_server.kinds.plates.readings import plate_cells
from similis_server.participation.quality import answers_with_reason
from similis_server.studies.models import Study

_LANDMARKS = ["People (paper)", "ResNet-50 (paper)", "GPT-4.1 (paper)"]


def readings_of(study: Study) -> list[Answer]:
    """People's answers that count, weighted by their sessions' grades, then models' readings."""
    counted = answers_with_reason(study).filter(Q(reason=""), trial__kind=TRIAL_KIND)
    rows = counted.values_list("trial__item", "response", "trial__session", "trial__session__grade")
    plates: dict[int | None, tuple[Any, ...]] = {
        plate.pk: (
            PEOPLE,
            *plate_cells(plate)[:2],
            plate.text,
            plate.task,
            plate.pair,
            plate.contrast,
        )
        for plate in study.plates.all()
    }
    people = [
        Answer._make((*plates[plate], response, f"s{session}", grade, ""))
        for plate, response, session, grade in rows
    ]
    return people + [answer_from(row) for run in study.model_runs.all() for row in run.readings]


def result_tables(study: Study) -> dict[str, list[Row]]:
    """The tables that `similis plates report` saves."""
    return results.all_tables(readings_of(study))


def result_charts(study: Study) -> list[Chart]:
    readings = readings_of(study)
    shown = {
        (row["reader"], f"{row['task']} {row['shown']}s"): row
        for row in results.beside_paper(readings)
        if row["source"] == "measured" or row["reader"] in _LANDMARKS
    }
    bands = {(row["reader"], row["contrast"]): row for row in results.by_contrast(readings)}
    present = sorted({band for _, band in bands}, key=results.BANDS.index)
    # A series takes its colour from its place, so a reader has the same place in both charts.
    readers = sorted({reader for reader, _ in (*shown, *bands)} - set(_LANDMARKS))
    return [
        Chart(
            key="plates-readers",
            title="People and models",
            note="Measured on this study's fixed plates, beside the best in the paper.",
            kind="bar",
            x_label="Task",
            y_label="% exact",
            x=results.CONDITIONS,
            series=_series(shown, readers + _LANDMARKS, results.CONDITIONS),
        ),
        Chart(
            key="plates-contrast",
            title="By contrast",
            note="Contrast is the CIEDE2000 difference between the figure and its ground.",
            kind="bar",
            x_label="Contrast",
            y_label="% exact",
            x=present,
            series=_series(bands, readers, present),
        ),
    ]


def _series(
    rows: dict[tuple[str, str], Row], readers: list[str], places: list[str]
) -> list[Series]:
    """A series for each reader, from rows by reader and place on the x axis."""

    def percents(reader: str, column: str) -> list[float | None]:
        shares = (rows.get((reader, place), {}).get(column) for place in places)
        return [None if share is None else round(100 * share, 2) for share in shares]

    return [
        Series(reader, *(percents(reader, column) for column in ("exact", "low", "high")))
        for reader in readers
    ]
