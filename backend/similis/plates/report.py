"""A report's files: its tables, and a chart of every reader's accuracy beside the paper's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import wrap

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from similis.files import whole_file
from similis.interchange.formats import write_rows
from similis.plates.results import HEADINGS, Row

_NAME_WIDTH = 30
_BARS = {"mask": (-0.2, "#b4bcc8"), "plate": (0.2, "#2a62b8")}


def save_report(tables: Mapping[str, Sequence[Row]], folder: Path) -> None:
    """Write `results.all_tables` as CSV files, and `comparison.png`."""
    for name, table in tables.items():
        rows = [[f"{c:.6g}" if isinstance(c, float) else c for c in row.values()] for row in table]
        with whole_file(folder / f"{name}.csv") as file:
            file.writelines(write_rows(dict.fromkeys(HEADINGS[name], str), [rows]))
    _comparison_chart(tables["comparison"]).savefig(folder / "comparison.png")


def _comparison_chart(table: Sequence[Row]) -> Figure:
    """A panel a task, with 95% intervals on what was measured."""
    rows = {name: y for y, name in enumerate(dict.fromkeys(row["reader"] for row in table))}
    measured = len({row["reader"] for row in table if row["source"] != "paper"})
    names = [wrap(name, _NAME_WIDTH) for name in rows]
    row_height = max(0.45, 0.19 * max(map(len, names)))
    figure = Figure(figsize=(9, 1.2 + row_height * len(rows)), dpi=120, layout="constrained")
    for axes, task in zip(
        figure.subplots(1, 2, sharey=True), ("numeric", "alphanumeric"), strict=True
    ):
        for bar in table:
            if bar["task"] != task or bar["exact"] is None:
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
        axes.set_yticks(range(len(rows)), list(map("\n".join, names)), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    handles = [Patch(color=colour, label=f"{shown}s") for shown, (_, colour) in _BARS.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=2, frameon=False)
    return figure
