"""Lets each strategy choose triplets, and answers them from people's recorded answers.

    python benchmarks/replay.py DATA FEATURES [shoes faces] [--seeds N]

Each recorded answer is used once, and a trial that has none left is dropped at no cost. Quality is
the correlation with a fit to all training answers. Features are kept in the folder FEATURES.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from data_sets import image_features, read_split

import similis
from similis.embedding.results.pairs import expected_similarity, sample_pairs
from similis.embedding.results.scoring import predictive_losses
from similis.selection.plan import plan_selection, select_trials
from similis.selection.random_trials import random_trials
from similis.simulation.curves import judgments_to_reach

ROUNDS = {"shoes": (3, 6, 10, 15, 22, 30, 45, 60), "faces": (10, 20, 30, 45, 60, 80, 100, 120)}
"""Judgments an image at the end of each round."""


def keys_of(trials):
    return map(tuple, np.column_stack([trials.query, np.sort(trials.references[:, :2])]).tolist())


def replay(folder, features, strategy, seed, members=3):
    """Yield the model after each round."""
    recorded, rng = read_split(folder)[0], np.random.default_rng(seed)
    unused, order = defaultdict(list), rng.permutation(len(recorded))
    for row, key in zip(order.tolist(), keys_of(recorded.subset(order)), strict=True):
        unused[key].append(row)
    rows, model, n_stimuli = [], None, len(recorded.stimuli)
    for each in ROUNDS[folder.name]:
        fitted = len(rows)
        while (lacking := each * n_stimuli - len(rows)) > 0:
            if model is None or strategy == "random":
                trials = random_trials(n_stimuli, lacking, 2, rng)
            else:
                asked = {"seed": int(rng.integers(2**31)), "references": 2, "choose": 1}
                pending = recorded.subset(np.array(rows[fitted:], dtype=int)).trials
                plan = plan_selection(model, max(lacking, 50), pending=pending, **asked)
                trials = select_trials(model, plan).trials
            found = (unused[key].pop() for key in keys_of(trials) if unused[key])
            rows += [row for _, row in zip(range(lacking), found, strict=False)]
        judgments = recorded.subset(np.array(rows))
        model = similis.fit(judgments, None, members, features, model, seed).over(recorded.stimuli)
        yield model


def curves(folder, features, strategy, seeds, final, members=3):
    test, pairs = read_split(folder)[1], sample_pairs(len(final.stimuli))
    goal, rows = expected_similarity(final, *pairs).mean(axis=0), []
    for seed in seeds:
        for model in replay(folder, features, strategy, seed, members):
            pearson = np.corrcoef(goal, expected_similarity(model, *pairs).mean(axis=0))[0, 1]
            loss = predictive_losses(model, test, draws=64).mean()
            rows.append({"judgments": model.cutoff, "pearson": pearson, "loss": loss})
    return pd.DataFrame(rows)


def compare(folder, features, seeds, final):
    random, auto = (curves(folder, features, each, seeds, final) for each in ("random", "auto"))
    theirs, ours = (table.groupby("judgments").mean() for table in (random, auto))
    share = judgments_to_reach(auto, theirs["pearson"].iloc[-1]) / theirs.index[-1]
    excess = (ours["loss"] - theirs["loss"]).iloc[1:]
    print(
        f"| {folder.name} | {'no' if features is None else 'yes'} "
        f"| {theirs['pearson'].iloc[-1]:.3f}, {theirs['loss'].iloc[-1]:.3f} "
        f"| {ours['pearson'].iloc[-1]:.3f}, {ours['loss'].iloc[-1]:.3f} "
        f"| {share:.0%} | {excess.min():+.3f} to {excess.max():+.3f} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("features", type=Path)
    parser.add_argument("sets", nargs="*", default=list(ROUNDS))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_intermixed_args()
    print(
        "| Data | Features | random: quality, loss | auto | Judgments needed | Loss above random |"
    )
    for name in arguments.sets:
        folder = arguments.data / name
        final = similis.fit(read_split(folder)[0])
        for features in dict.fromkeys([None, image_features(folder, arguments.features)]):
            compare(folder, features, range(arguments.seeds), final)
