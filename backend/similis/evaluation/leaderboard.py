"""Turns tallies into the rows of a leaderboard, with intervals and paired differences."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.evaluation.bootstrap import (
    RESAMPLES,
    SessionBootstrap,
    session_deviations,
    spearman,
    summarise,
)
from similis.evaluation.rows import DISTANCES, MEASURES, ORIGINS, Row
from similis.evaluation.tallies import Tally, judged_pairs
from similis.evaluation.triplets import count_triplets
from similis.judgments.arrays import Judgments


def rank_networks(
    judgments: Judgments,
    origin: NDArray[Any],
    networks: Mapping[str, Tally],
    embedding: Tally | None,
    seed: int = 0,
) -> list[Row]:
    """A row for each network and distance, the most accurate first.

    `origin` (N,) is text that says why each trial was shown. All tallies are of `judgments`.
    """
    rng = np.random.default_rng(seed)
    sessions, total = SessionBootstrap(judgments.session, rng), count_triplets(judgments)
    subsets = [np.ones(len(judgments), dtype=bool)]
    subsets += [np.isin(origin, origins) for origins in ORIGINS.values()]

    def accuracies(right: NDArray[np.uint8], counted: NDArray[np.bool_]) -> list[NDArray[Any]]:
        return [sessions.ratio(right, total, subset & counted) for subset in subsets]

    entries = [(name, index) for name in networks for index in range(len(DISTANCES))]
    *correlations, agreement = _correlations(judgments, networks, embedding, rng)
    replicates = {
        (name, index): np.stack([*accuracies(networks[name].right[index], subsets[0]), correlation])
        for (name, index), correlation in zip(entries, correlations, strict=True)
    }
    rows: list[Row] = []
    for (name, index), own in replicates.items():
        others = (other for other in networks if other != name)
        differences = {other: _measures(own - replicates[other, index]) for other in others}
        row = {"name": name, "distance": DISTANCES[index], "judgments": len(judgments)}
        references = {"embedding": None, "embedding_difference": None}
        rows.append(row | _measures(own) | {"differences": differences} | references)

    if embedding is not None:
        held_out = np.stack([*accuracies(embedding.right[0], embedding.counted), agreement])
        reference = {"judgments": int(embedding.counted.sum())} | _measures(held_out)
        for row, (name, index) in zip(rows, entries, strict=True):
            paired = accuracies(networks[name].right[index], embedding.counted)
            gap = np.stack([*paired, replicates[name, index][-1]]) - held_out
            row.update(embedding=reference, embedding_difference=_measures(gap))
    return sorted(rows, key=lambda row: -row["triplet_accuracy"])


def _correlations(
    judgments: Judgments,
    networks: Mapping[str, Tally],
    embedding: Tally | None,
    rng: np.random.Generator,
) -> list[NDArray[Any]]:
    """Replicates for each network and distance, and last for the members with one another."""
    undefined, count = np.full(RESAMPLES + 1, np.nan), len(networks) * len(DISTANCES)
    if embedding is None:
        return [undefined] * (count + 1)
    members = embedding.closeness
    columns = np.vstack(
        [*(tally.closeness for tally in networks.values()), members.mean(0), members]
    )
    compared = [(column, count) for column in range(count)]
    compared += combinations(range(count + 1, len(columns)), 2)
    replicates = spearman(columns, compared, judged_pairs(judgments), rng)
    if len(embedding.refits):
        moved = replicates[:count] + session_deviations(columns[:count], embedding.refits)
        replicates[:count] = moved.clip(-1, 1)
    return [*replicates[:count], replicates[count:].mean(axis=0) if len(members) > 1 else undefined]


def _measures(replicates: NDArray[Any]) -> Row:
    measures: Row = {}
    for name, values in zip(MEASURES, replicates, strict=True):
        measures[name], measures[f"{name}_interval"] = summarise(values)
    return measures
