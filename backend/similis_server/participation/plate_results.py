"""A plate study's results: people's, with uploaded models' and the paper's beside them."""

from typing import Any

import pandas as pd
from django.db.models import Q

from similis.plates import results
from similis.plates.scoring import PEOPLE
from similis_server.charts import Chart, Series
from similis_server.participation.quality import answers_with_reason
from similis_server.plates.listing import PLATE_COLUMNS, plate_cells
from similis_server.studies.models import Study

_LANDMARKS = ["People (paper)", "ResNet-50 (paper)", "GPT-4.1 (paper)"]


def readings_of(study: Study) -> pd.DataFrame:
    """People's answers that count, weighted by their sessions' grades, then models' readings."""
    counted = answers_with_reason(study).filter(Q(reason=""), trial__plate__isnull=False)
    answers = pd.DataFrame(
        list(
            counted.values_list(
                "trial__plate", "trial__session", "trial__session__grade", "response"
            )
        ),
        columns=["plate", "session", "weight", "response"],
    )
    cells = {plate.pk: plate_cells(plate) for plate in study.plates.all()}
    plates = pd.DataFrame(list(cells.values()), list(cells), list(PLATE_COLUMNS))
    people = answers.join(plates, on="plate").assign(
        reader=PEOPLE, session="s" + answers["session"].astype(str)
    )
    models = [pd.DataFrame(run.readings) for run in study.model_runs.order_by("reader")]
    return pd.concat([people, *models], ignore_index=True)


def result_tables(study: Study) -> dict[str, pd.DataFrame]:
    """The tables that `similis plates report` saves."""
    return results.all_tables(readings_of(study))


def rows_of(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """A table for JSON or a template, with None in its gaps."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def result_charts(study: Study) -> list[Chart]:
    readings = readings_of(study)
    comparison = results.beside_paper(readings)
    shown = comparison[(comparison["source"] == "measured") | comparison["reader"].isin(_LANDMARKS)]
    shown = shown.assign(condition=shown["task"] + " " + shown["shown"] + "s")
    bands = results.by_contrast(readings)
    return [
        Chart(
            key="plates-readers",
            title="People and models",
            note="Measured on this study's fixed plates, beside the best in the paper.",
            kind="bar",
            x_label="Task",
            y_label="% exact",
            x=results.CONDITIONS,
            series=_series(shown, "condition", results.CONDITIONS),
        ),
        Chart(
            key="plates-contrast",
            title="By contrast",
            note="Contrast is the CIEDE2000 difference between the figure and its ground.",
            kind="bar",
            x_label="Contrast",
            y_label="% exact",
            x=(present := [band for band in results.BANDS if band in set(bands["contrast"])]),
            series=_series(bands, "contrast", present),
        ),
    ]


def _series(table: pd.DataFrame, x: str, order: list[str]) -> list[Series]:
    def percents(part: pd.DataFrame, column: str) -> list[float | None]:
        shares = part.set_index(x)[column].reindex(order)
        return [None if pd.isna(share) else round(100 * share, 2) for share in shares]

    return [
        Series(str(key), percents(part, "exact"), percents(part, "low"), percents(part, "high"))
        for key, part in table.groupby("reader", sort=False)
    ]
