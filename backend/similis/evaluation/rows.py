"""What a leaderboard holds. This module loads nothing heavy."""

from typing import Any

DISTANCES = ("cosine", "l1", "l2")

ORIGINS = {"random_accuracy": ("random", "probe"), "active_accuracy": ("active", "confirmation")}
"""The origins of the trials that each partial accuracy counts."""

MEASURES = ("triplet_accuracy", *ORIGINS, "spearman")

Row = dict[str, Any]
"""One network under one distance, as plain JSON.

It has `name`, `distance`, `judgments`, and each of `MEASURES` with its `*_interval`, or None where
there is nothing to measure. `differences` has the same measures for this network minus each other
one, `embedding` has them for the embedding, and `embedding_difference` for this network minus the
embedding on the judgments that the embedding held out.
"""

TITLES = {
    "triplet_accuracy": "Triplet accuracy, %",
    "random_accuracy": "Random trials, %",
    "active_accuracy": "Active trials, %",
    "spearman": "Spearman",
}


def in_words(measures: Row, name: str, *, signed: bool = False) -> tuple[str, str]:
    """A measure and its interval as text. Accuracies are in percent."""
    scale, digits = (1, 3) if name == "spearman" else (100, 1)
    value, interval = measures[name], measures[f"{name}_interval"]

    def number(amount: float) -> str:
        return f"{amount * scale:{'+' if signed else ''}.{digits}f}"

    ends = f"[{', '.join(map(number, interval))}]" if interval else ""
    return "n/a" if value is None else number(value), ends
