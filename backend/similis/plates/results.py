"""Tables of results from people's and models' answers.

Every table keeps readers apart, and no score counts a failed call. The web process makes these
tables, so they do without pandas.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from similis.plates.readings import Answer, Score, score
from similis.plates.threshold import estimate_threshold

Row = dict[str, Any]

_BAND_EDGES = (0, 3, 5, 8, 12, 20, 30, 40, 50, 60, 80, 100)
BANDS = [f"{low} to {high}" for low, high in pairwise(_BAND_EDGES)]
SHARES = ["exact", "low", "high", "ignoring_case", "characters"]
"""The columns that run from 0 to 1. `low` and `high` bound `exact`."""

_MEASURES = ["answers", "failed", "unseen", *SHARES]
HEADINGS = {
    "comparison": ["reader", "task", "shown", *_MEASURES, "source"],
    "by_pair": ["reader", "pair", *_MEASURES],
    "by_contrast": ["reader", "contrast", *_MEASURES],
    "confusions": ["reader", "character", "read_as", "times", "out_of"],
    "thresholds": ["reader", "session", "task", "answers", "threshold", "estimate", "low", "high"],
}
"""The columns of each of `all_tables`."""
_Z = 1.96

# Exact-match percentages: numeric masks and plates, then alphanumeric masks and plates. People's
# are from version 5 of the paper, and the rest from the authors' summary figure.
_PAPER = {
    "People": (None, 99.38, None, 93.25),
    "ResNet-50": (None, 96.5, None, 94.5),
    "GPT-4.1": (100, 33.6, 80.0, 3.0),
    "GPT-4.1 mini": (100, 19.0, 72.4, 0.6),
    "LLaVA-v1.6-13B": (87.2, 8.1, 31.8, 0.1),
    "LLaVA-v1.6-34B": (96.6, 7.8, 27.1, 0.0),
    "LLaVA-v1.6-7B": (87.7, 3.3, 15.0, 0.0),
}
_CONDITIONS = tuple((t, s) for t in ("numeric", "alphanumeric") for s in ("mask", "plate"))
CONDITIONS = [f"{task} {shown}s" for task, shown in _CONDITIONS]


def all_tables(answers: Sequence[Answer]) -> dict[str, list[Row]]:
    """Every table of a report, by name."""
    return {
        "comparison": beside_paper(answers),
        "by_pair": by_pair(answers),
        "by_contrast": by_contrast(answers),
        "confusions": confusions(answers),
        "thresholds": thresholds(answers),
    }


def by_task(answers: Iterable[Answer]) -> list[Row]:
    """Accuracy by task, on plates and on masks.

    Adaptive plates are left out: they are chosen so that about half are misread.
    """
    return _accuracy((a for a in answers if a.mode == "fixed"), "task", "shown")


def by_pair(answers: Iterable[Answer]) -> list[Row]:
    """Accuracy on fixed plates by colour pair."""
    return _accuracy((a for a in answers if a.shown == "plate" and a.mode == "fixed"), "pair")


def by_contrast(answers: Iterable[Answer]) -> list[Row]:
    """Accuracy on fixed and adaptive plates by band of contrast."""
    plates, edges = (a for a in answers if a.shown == "plate"), _BAND_EDGES[1:-1]
    bands = _groups(plates, lambda a: (a.reader, bisect_left(edges, a.contrast)))
    return [
        {"reader": reader, "contrast": BANDS[band]} | _measures(group)
        for (reader, band), group in bands
    ]


def beside_paper(answers: Iterable[Answer]) -> list[Row]:
    """`by_task` followed by the paper's figures, which have no interval; `source` tells which."""
    blank = dict.fromkeys(HEADINGS["comparison"]) | {"source": "paper"}
    paper = [
        blank | {"reader": f"{name} (paper)", "task": task, "shown": shown, "exact": percent / 100}
        for name, percents in _PAPER.items()
        for (task, shown), percent in zip(_CONDITIONS, percents, strict=True)
        if percent is not None
    ]
    return [row | {"source": "measured"} for row in by_task(answers)] + paper


def comparison_grid(table: Sequence[Row]) -> list[Row]:
    """`beside_paper` as text to read: a row a reader, and percentages by task and image."""
    grid = {r["reader"]: {"reader": r["reader"]} | dict.fromkeys(CONDITIONS, "") for r in table}
    for row in (row for row in table if row["exact"] is not None):
        grid[row["reader"]][f"{row['task']} {row['shown']}s"] = (
            f"{100 * row['exact']:.4g}"
            if row["source"] == "paper"
            else f"{100 * row['exact']:.1f} ({100 * row['low']:.1f} to {100 * row['high']:.1f})"
        )
    return list(grid.values())


def confusions(answers: Iterable[Answer], top: int = 10) -> list[Row]:
    """Each reader's commonest misreadings of one `character` on plates, and out of how many."""
    read = (a for a in answers if a.shown == "plate" and len(a.response) == 2 and not a.error)
    rows = []
    for reader, group in _groups(read, attrgetter("reader")):
        shown, typed = "".join(a.text for a in group), "".join(a.response for a in group)
        totals, pairs = Counter(shown), Counter(zip(shown, typed, strict=True))
        wrong = sorted((-n, totals[a], a, b) for (a, b), n in pairs.items() if a != b)
        rows += [(reader, a, b, -minus_times, total) for minus_times, total, a, b in wrong[:top]]
    return [dict(zip(HEADINGS["confusions"], row, strict=True)) for row in rows]


def thresholds(answers: Iterable[Answer]) -> list[Row]:
    """A contrast threshold for each model, and each session of people, that read adaptively."""
    adaptive, rows = (a for a in answers if a.mode == "adaptive" and not a.error), []
    for key, group in _groups(adaptive, attrgetter("reader", "session", "task")):
        right = [a.response == a.text for a in group]
        found = estimate_threshold([a.contrast for a in group], right)
        rows.append([*key, len(group), str(found), *asdict(found).values()])
    return [dict(zip(HEADINGS["thresholds"], row, strict=True)) for row in rows]


def _groups(
    answers: Iterable[Answer], key: Callable[[Answer], Any]
) -> list[tuple[Any, list[Answer]]]:
    """The answers that carry weight, in the order of their keys."""
    groups = defaultdict(list)
    for answer in answers:
        if answer.weight > 0:
            groups[key(answer)].append(answer)
    return sorted(groups.items())


def _accuracy(answers: Iterable[Answer], *by: str) -> list[Row]:
    return [
        dict(zip(("reader", *by), key, strict=True)) | _measures(group)
        for key, group in _groups(answers, attrgetter("reader", *by))
    ]


def _measures(group: list[Answer]) -> Row:
    answers = [answer for answer in group if not answer.error]
    alike = Counter(map(attrgetter("text", "response", "weight"), answers))
    unseen = sum(times for (_, response, _), times in alike.items() if not response)
    row: Row = dict.fromkeys(_MEASURES)
    row.update(answers=len(answers), failed=len(group) - len(answers), unseen=unseen)
    if answers:
        scores = [score(text, response) for text, response, _ in alike]
        weights = [weight * times for (_, _, weight), times in alike.items()]
        row.update(zip(Score._fields, np.average(scores, 0, weights).tolist(), strict=True))
        row["low"], row["high"] = _wilson(row["exact"], _effective_count(answers, row["exact"]))
    return row


def _effective_count(answers: list[Answer], mean: float) -> float:
    """How many independent answers these are worth, given their weights and their sessions.

    One person's answers are alike, so the spread between sessions widens the interval.
    """
    residuals, total, squares = defaultdict[str, float](float), 0.0, 0.0
    for answer in answers:
        weight = answer.weight
        residuals[answer.session] += weight * ((answer.response == answer.text) - mean)
        total, squares = total + weight, squares + weight * weight
    count, sessions = total**2 / squares, len(residuals)
    if sessions < 2:
        return count
    variance = sum((r / total) ** 2 for r in residuals.values()) * sessions / (sessions - 1)
    return min(count, mean * (1 - mean) / variance) if variance > 1e-12 else count


def _wilson(mean: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval, which stays wide at a ceiling or a floor."""
    pull = _Z**2 / count
    half = (pull * mean * (1 - mean) + pull**2 / 4) ** 0.5
    centre = mean + pull / 2
    return (
        float(np.clip((centre - half) / (1 + pull), 0, mean)),
        float(np.clip((centre + half) / (1 + pull), mean, 1)),
    )
