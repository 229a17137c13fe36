"""Draws learning curves."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, ScalarFormatter

_MEASURES = {
    "pearson": "Pearson r with true similarities",
    "coarse_loss": "Excess loss, random trials (nats)",
    "fine_loss": "Excess loss, near trials (nats)",
}
# Line style repeats colour, for print and for colour-blind readers.
_STYLES = {"auto": ("#0072b2", "-"), "paper": ("#d55e00", "--"), "random": ("#666666", ":")}


def curves_figure(studies: dict[str, pd.DataFrame]) -> Figure:
    """A row of panels for each titled table of `learning_curves`. Bands span the seeds."""
    figure = Figure(figsize=(11, 3.3 * len(studies)), dpi=110, layout="constrained")
    rows = figure.subfigures(len(studies), squeeze=False)[:, 0]
    for row, (title, curves) in zip(rows, studies.items(), strict=True):
        row.suptitle(f"Simulation: {title}", parse_math=False)
        panels = row.subplots(1, len(_MEASURES))
        for panel, measure in zip(panels, _MEASURES, strict=True):
            _draw(panel, curves, measure)
        panels[0].legend(frameon=False, loc="lower right")
    return figure


def _draw(panel: Axes, curves: pd.DataFrame, measure: str) -> None:
    for strategy, curve in curves.groupby("strategy"):
        colour, style = _STYLES[str(strategy)]
        span = curve.groupby("judgments")[measure].agg(["min", "mean", "max"])
        panel.plot(span.index, span["mean"], style, color=colour, label=strategy)
        panel.fill_between(span.index, span["min"], span["max"], color=colour, alpha=0.15, lw=0)
    panel.set(xlabel="Simulated judgments", ylabel=_MEASURES[measure])
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    if measure != "pearson" and curves[measure].min() > 0:
        panel.set_yscale("log")
        panel.yaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=ScalarFormatter(),
            minor_formatter=NullFormatter(),
        )
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
