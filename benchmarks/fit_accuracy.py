"""Measures what default fits predict, what features save, and whether intervals are honest.

    python benchmarks/fit_accuracy.py DATA [--features FILE] [birds features materials coverage]

Without `--features`, DINOv2-small is run on the birds first.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from fit_speed import read_split

import similis
from similis.embedding.results.pairs import expected_similarity, sample_pairs, summarise_pairs
from similis.features.extraction import folder_features
from similis.judgments.arrays import Judgments
from similis.selection.random_trials import random_trials
from similis.simulation.observers import answer
from similis.simulation.truth import invent_truth

SEEDS = range(3)
COVERAGE_CASES = (30, 2, 1000), (100, 3, 3000), (300, 4, 2400), (200, 4, 800), (200, 4, 400)


def birds(arguments):
    train, test = read_split(arguments.data / "birds")
    for seed in SEEDS:
        model = similis.fit(train, seed=seed)
        print(f"birds, seed {seed}, {model.dimensions} dimensions:", similis.score(model, test))


def features(arguments):
    train, test = read_split(arguments.data / "birds")
    if arguments.features:
        real = similis.read_features(arguments.features)
    else:
        real, _ = folder_features(arguments.data / "birds" / "images")
    print("| Judgments | Without | With | Shuffled |\n|---|---|---|---|")
    for budget in (100, 320, 1600, len(train)):
        losses = []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            sample = train.subset(rng.permutation(len(train))[:budget])
            shuffled = replace(real, values=rng.permutation(real.values))
            models = [similis.fit(sample, features=f, seed=seed) for f in (None, real, shuffled)]
            losses.append([similis.score(model, test)["log_loss"] for model in models])
        print(f"| {budget:,} |", " | ".join(f"{loss:.3f}" for loss in np.mean(losses, axis=0)), "|")


def materials(arguments):
    train, test = read_split(arguments.data / "materials")
    test = test.over(train.stimuli)
    low, high = np.sort(test.references[:, :2], axis=1).T
    chosen = np.take_along_axis(test.references, test.choices, axis=1)[:, 0]
    votes = pd.Series(np.where(chosen == low, 1, -1)).groupby([test.query, low, high]).sum()
    votes = votes[votes != 0]
    query, low, high = np.array(votes.index.tolist()).T
    for seed in SEEDS:
        model = similis.fit(train, seed=seed)
        lead = expected_similarity(model, query, low) - expected_similarity(model, query, high)
        agreement = (np.sign(lead.mean(axis=0)) == np.sign(votes)).mean()
        print(
            f"materials, seed {seed}, {model.dimensions} dimensions: agrees with the majority on "
            f"{agreement:.1%} of {len(votes):,} untied triplets"
        )


def simulate(points, count, rng):
    trials = random_trials(len(points), count, 8, rng)
    choices, names = answer(points, trials, 2, rng), tuple(map(str, range(len(points))))
    return Judgments(
        names, trials.query, trials.references, choices, np.ones(count), np.full(count, -1)
    )


def covered(judgments, points, features=None):
    first, second = sample_pairs(len(points), seed=0)
    summary = summarise_pairs(similis.fit(judgments, features=features), first, second)
    distances = np.linalg.norm(points[first] - points[second], axis=1)
    return ((summary.distance_low < distances) & (distances < summary.distance_high)).mean()


def made_up_features(points, rng):
    """A blurred view of the truth, mixed with 24 things that the observers ignore."""
    noise = points.std() * rng.standard_normal((len(points), points.shape[1] + 24))
    seen = np.hstack([points + 0.4 * noise[:, 24:], noise[:, :24] * np.linspace(1, 0.2, 24)])
    mixed = np.tanh(seen @ rng.standard_normal((seen.shape[1], 200)) / points.std() / 4)
    return pd.DataFrame(mixed, index=map(str, range(len(points))))


def coverage(arguments):
    print("| Truth | Stimuli | Judgments | 90% intervals cover |\n|---|---|---|---|")
    for count, dimensions, budget in COVERAGE_CASES:
        for kind in ("Gaussian", "Clustered", "With features"):
            shares = []
            for seed in SEEDS:
                rng = np.random.default_rng(seed)
                points = invent_truth(count, dimensions, seed)
                if kind == "Gaussian":
                    points = rng.normal(scale=points.std(), size=points.shape)
                judgments = simulate(points, budget, rng)
                given = made_up_features(points, rng) if kind == "With features" else None
                shares.append(covered(judgments, points, given))
            print(f"| {kind}, {dimensions}-D | {count} | {budget:,} | {np.mean(shares):.1%} |")
    for name in ("imagenet_1k", "imagenet_50k"):
        train, _ = read_split(arguments.data / name)
        truth = similis.read_features(arguments.data / name / "truth.csv")
        share = covered(train, truth.values[truth.rows_of(train.stimuli)])
        print(f"| {name} | {len(train.stimuli):,} | {len(train):,} | {share:.1%} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (birds, features, materials, coverage)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--features", type=Path)
    arguments = parser.parse_intermixed_args()
    for name in arguments.parts:
        parts[name](arguments)
