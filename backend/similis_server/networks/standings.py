"""A study's leaderboard as it stands, for the dashboard and the API alike."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from similis.evaluation.rows import DISTANCES, MEASURES, TITLES, Row
from similis_server.core.charts import Chart, Series
from similis_server.networks.models import Leaderboard, Network
from similis_server.studies.models import Study
from similis_server.studies.runs import Run

DISTANCE_TITLES = dict(zip(DISTANCES, ("Cosine", "L1", "L2"), strict=True))
EMBEDDING = "Embedding (held out)"


@dataclass(frozen=True)
class Standings:
    state: str
    """Working while any network or the scores are; "empty" before the first network."""
    error: str
    judgments: int
    scored_at: datetime | None
    networks: list[Network]
    rows: list[Row]


def standings_of(study: Study) -> Standings:
    # In this order, a network that turns ready in between has already set the board to work.
    networks = list(study.networks.defer("feature_files"))
    board = Leaderboard.objects.filter(study=study).first() or Leaderboard(state="empty")
    working = any(row.state == Run.State.RUNNING for row in (board, *networks))
    state = Run.State.RUNNING if working else board.state if networks else "empty"
    return Standings(state, board.error, board.judgments, board.scored_at, networks, board.rows)


def leaderboard_table(rows: list[Row]) -> tuple[dict[str, type], list[list[list[Any]]]]:
    """Each network and distance, and last the embedding, with intervals as two columns."""
    numbers = [f"{name}{end}" for name in MEASURES for end in ("", "_low", "_high")]
    reference = [{"name": EMBEDDING, "distance": None} | rows[0]["embedding"]] if rows else []
    cells = [
        [row["name"], row["distance"], row["judgments"]]
        + [number for name in MEASURES for number in _with_interval(row, name)]
        for row in rows + reference
    ]
    columns = {"name": str, "distance": str, "judgments": int} | dict.fromkeys(numbers, float)
    return columns, [cells]


def leaderboard_charts(rows: list[Row]) -> list[Chart]:
    """Accuracy and correlation by network, with a series for each distance."""
    names = list(dict.fromkeys(row["name"] for row in rows))
    found = {(row["name"], row["distance"]): row for row in rows}

    def series(measure: str, scale: int) -> list[Series]:
        drawn = []
        for distance, title in DISTANCE_TITLES.items():
            points = [_with_interval(found[name, distance], measure, scale) for name in names]
            drawn.append(Series(title, *([point[end] for point in points] for end in range(3))))
        return drawn

    accuracy = "The share of people's triplets that a network orders alike. Chance is 50%."
    correlation = "How well a network's similarities rank pairs as the embedding's do."
    return [
        Chart(f"networks-{measure}", title, note, "bar", "Network", TITLES[measure], names, drawn)
        for measure, title, note, drawn in (
            (
                "triplet_accuracy",
                "Agreement with people",
                accuracy,
                series("triplet_accuracy", 100),
            ),
            ("spearman", "Agreement with the embedding", correlation, series("spearman", 1)),
        )
    ]


def _with_interval(row: Row, measure: str, scale: int = 1) -> list[float | None]:
    numbers = [row[measure], *(row[f"{measure}_interval"] or (None, None))]
    return [None if number is None else number * scale for number in numbers]
