"""Tables of results from readings: one row an answer, by a person or a model.

Readings have the columns `reader` ("people" or a model's name), `shown` (plate or mask), `mode`
(fixed or adaptive), `text`, `task`, `pair`, `contrast` and `response`, and may have `error`,
`session` and `weight`. Every table keeps readers apart, and no score counts a failed call.
"""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd

from similis.plates.scoring import Score, score
from similis.plates.threshold import estimate_threshold

COLUMNS = ("reader", "shown", "mode", "text", "task", "pair", "contrast", "response")

_BAND_EDGES = (0, 3, 5, 8, 12, 20, 30, 40, 50, 60, 80, 100)
BANDS = [f"{low} to {high}" for low, high in pairwise(_BAND_EDGES)]
SHARES = ["exact", "low", "high", "ignoring_case", "characters"]
"""The columns that run from 0 to 1. `low` and `high` bound `exact`."""

_MEASURES = ["answers", "failed", "unseen", *SHARES]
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


def all_tables(readings: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Every table of a report, by name."""
    return {
        "comparison": beside_paper(readings),
        "by_pair": by_pair(readings),
        "by_contrast": by_contrast(readings),
        "confusions": confusions(readings),
        "thresholds": thresholds(readings),
    }


def by_task(readings: pd.DataFrame) -> pd.DataFrame:
    """Accuracy by task, on plates and on masks.

    Adaptive plates are left out: they are chosen so that about half are misread.
    """
    return _accuracy(readings[readings["mode"] == "fixed"], ["task", "shown"])


def by_pair(readings: pd.DataFrame) -> pd.DataFrame:
    """Accuracy on fixed plates by colour pair."""
    fixed = (readings["shown"] == "plate") & (readings["mode"] == "fixed")
    return _accuracy(readings[fixed], ["pair"])


def by_contrast(readings: pd.DataFrame) -> pd.DataFrame:
    """Accuracy on fixed and adaptive plates by band of contrast."""
    plates = readings[readings["shown"] == "plate"]
    bands = pd.cut(plates["contrast"], [-np.inf, *_BAND_EDGES[1:-1], np.inf], labels=BANDS)
    return _accuracy(plates.assign(contrast=bands), ["contrast"])


def beside_paper(readings: pd.DataFrame) -> pd.DataFrame:
    """`by_task` followed by the paper's figures, which have no interval; `source` tells which."""
    paper = pd.DataFrame(
        {"reader": reader, "task": task, "shown": shown, "exact": percent / 100, "source": "paper"}
        for reader, percents in _PAPER.items()
        for (task, shown), percent in zip(_CONDITIONS, percents, strict=True)
        if percent is not None
    )
    paper["reader"] += " (paper)"
    return pd.concat([by_task(readings).assign(source="measured"), paper], ignore_index=True)


def comparison_grid(table: pd.DataFrame) -> pd.DataFrame:
    """`beside_paper` as text to read: a row a reader, and percentages by task and image."""
    cells: dict[str, dict[str, str]] = {reader: {} for reader in table["reader"]}
    for row in table.dropna(subset="exact").to_dict("records"):
        cells[row["reader"]][f"{row['task']} {row['shown']}s"] = (
            f"{100 * row['exact']:.4g}"
            if row["source"] == "paper"
            else f"{100 * row['exact']:.1f} ({100 * row['low']:.1f} to {100 * row['high']:.1f})"
        )
    grid = pd.DataFrame(list(cells.values()), index=list(cells), columns=CONDITIONS, dtype=object)
    return grid.fillna("").reset_index(names="reader")


def confusions(readings: pd.DataFrame, top: int = 10) -> pd.DataFrame:
    """Each reader's commonest misreadings of one `character` on plates, and out of how many."""
    plates = _scored(readings[readings["shown"] == "plate"])
    read = plates[~plates["failed"] & (plates["response"].str.len() == 2)]
    letters = pd.concat(
        read.assign(character=read["text"].str[place], read_as=read["response"].str[place])
        for place in (0, 1)
    )
    counts = letters.groupby(["reader", "character", "read_as"]).size().reset_index(name="times")
    counts["out_of"] = counts.groupby(["reader", "character"])["times"].transform("sum")
    wrong = counts[counts["character"] != counts["read_as"]]
    ordered = wrong.sort_values(["reader", "times", "out_of"], ascending=[True, False, True])
    return ordered.groupby("reader").head(top).reset_index(drop=True)


def thresholds(readings: pd.DataFrame) -> pd.DataFrame:
    """A contrast threshold for each model, and each session of people, that read adaptively."""
    adaptive = _scored(readings[readings["mode"] == "adaptive"])
    rows = []
    keys = ["reader", "session", "task"]
    answers = adaptive[~adaptive["failed"]]
    contrasts, exact = answers["contrast"].to_numpy(), answers["exact"].to_numpy(bool)
    for key, group in answers.groupby(keys).indices.items():
        found = estimate_threshold(contrasts[group], exact[group])
        rows.append([*cast(tuple[str, ...], key), len(group), str(found), *asdict(found).values()])
    columns = [*keys, "answers", "threshold", "estimate", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def _scored(readings: pd.DataFrame) -> pd.DataFrame:
    """The readings that carry weight, with their scores and every optional column."""
    defaults = {"error": "", "session": "", "weight": 1.0}
    full = readings.reindex(columns=[*COLUMNS, *defaults])
    full = full.astype(dict.fromkeys(["text", "response", "error", "session"], "str"))
    full = full.fillna(defaults | {"response": ""})
    full = full[full["weight"] > 0].reset_index(drop=True)
    pairs = full[["text", "response"]].drop_duplicates().to_numpy().tolist()
    scores = pd.DataFrame(
        [(*pair, *score(*pair)) for pair in pairs], columns=["text", "response", *Score._fields]
    ).astype(dict.fromkeys(Score._fields, float))
    return full.merge(scores, "left", on=["text", "response"]).assign(failed=full["error"] != "")


def _accuracy(readings: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    keys = ["reader", *by]
    groups = _scored(readings).groupby(keys, observed=True)
    return pd.DataFrame(
        [[*key, *_measures(group)] for key, group in groups], columns=keys + _MEASURES
    )


def _measures(group: pd.DataFrame) -> list[float]:
    answers = group[~group["failed"]]
    counts = [len(answers), len(group) - len(answers), int((answers["response"] == "").sum())]
    if answers.empty:
        return counts + [np.nan] * 5
    scores = answers[list(Score._fields)]
    exact, *others = np.average(scores, axis=0, weights=answers["weight"]).tolist()
    return [*counts, exact, *_wilson(exact, _effective_count(answers, exact)), *others]


def _effective_count(answers: pd.DataFrame, mean: float) -> float:
    """How many independent answers these are worth, given their weights and their sessions.

    One person's answers are alike, so the spread between sessions widens the interval.
    """
    share = answers["weight"] / answers["weight"].sum()
    count = float(1 / (share**2).sum())
    residuals = (share * (answers["exact"] - mean)).groupby(answers["session"]).sum()
    if len(residuals) < 2:
        return count
    variance = float((residuals**2).sum()) * len(residuals) / (len(residuals) - 1)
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
