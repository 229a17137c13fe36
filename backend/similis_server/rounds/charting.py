"""Charts of how the embedding is converging."""

from similis_server.charts import Chart, Series
from similis_server.rounds.models import fits
from similis_server.studies.models import Study

_MEASURES = {
    "probe_loss": (
        "Loss on probe trials",
        "Nats a trial",
        "Trials that no fit has seen. Lower is better; flat means converged.",
    ),
    "member_agreement": (
        "Agreement within the ensemble",
        "Correlation",
        "Between the members' similarities. It rises towards 1.",
    ),
    "consecutive_agreement": (
        "Agreement with the last round",
        "Correlation",
        "Near 1, new judgments no longer move the embedding.",
    ),
}


def round_charts(study: Study) -> list[Chart]:
    """The three convergence measures of Roads & Love 2021, against judgments."""
    if study.kind != Study.Kind.SIMILARITY:
        return []
    rounds = list(fits(study).values("judgments", *_MEASURES))
    return [
        Chart(
            key=measure.replace("_", "-"),
            title=title,
            note=note,
            kind="line",
            x_label="Judgments",
            y_label=unit,
            x=[each["judgments"] for each in rounds],
            series=[Series(title, [each[measure] for each in rounds])],
        )
        for measure, (title, unit, note) in _MEASURES.items()
    ]
