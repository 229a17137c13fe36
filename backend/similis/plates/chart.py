"""One chart of every reader's accuracy, beside the paper's figures."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

_BARS = {"mask": (-0.2, "#b4bcc8"), "plate": (0.2, "#2a62b8")}


def comparison_chart(table: pd.DataFrame) -> Figure:
    """Draw `results.beside_paper`: a panel a task, with 95% intervals on what was measured."""
    rows = {reader: row for row, reader in enumerate(table["reader"].unique())}
    measured = table.loc[table["source"] != "paper", "reader"].nunique()
    figure = Figure(figsize=(9, 1.2 + 0.45 * len(rows)), dpi=120, layout="constrained")
    for axes, task in zip(
        figure.subplots(1, 2, sharey=True), ("numeric", "alphanumeric"), strict=True
    ):
        for bar in table.to_dict("records"):
            if bar["task"] != task or pd.isna(bar["exact"]):
                continue
            offset, colour = _BARS[bar["shown"]]
            y, end = rows[bar["reader"]] + offset, 100 * bar["exact"]
            axes.barh(y, end, height=0.38, color=colour)
            if bar["source"] != "paper":
                end = 100 * bar["high"]
                axes.hlines(y, 100 * bar["low"], end, color="black", linewidth=1)
            axes.text(end + 1.5, y, f"{100 * bar['exact']:.1f}", va="center", fontsize=8)
        axes.axhline(measured - 0.5, color="grey", ls=":")
        axes.set(title=task.capitalize(), xlabel="Exact answers (%)", xlim=(0, 112))
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_yticks(range(len(rows)), list(rows), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    handles = [Patch(color=colour, label=f"{shown}s") for shown, (_, colour) in _BARS.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=2, frameon=False)
    return figure
