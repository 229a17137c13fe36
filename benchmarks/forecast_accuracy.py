"""Checks forecasts against the simulated studies that `simulation_curves.py` left in RESULTS.

    python benchmarks/forecast_accuracy.py DATA RESULTS

The target is the Pearson correlation of `random` at 48 judgments an image. Each forecast comes from
the round nearest to a fifth of the judgments that its strategy really needed. The rows
marked "own dimensions" fit a fifth of `random`'s judgments without being told the dimensionality.
"""

import argparse
from pathlib import Path

import pandas as pd
from simulation_studies import ONE_MEMBER, TRUTHS, study_folder, truth_and_yardstick

from similis.embedding.ensemble import fit_ensemble
from similis.embedding.model import Model
from similis.forecast.estimate import make_forecast
from similis.forecast.outlook import judgments_needed
from similis.forecast.rough import rough_judgments
from similis.simulation.curves import judgments_to_reach
from similis.simulation.study import run_study

SEEDS = range(3)


def curves(results, name, strategy):
    folders = (study_folder(results, name, "usual", strategy, seed) for seed in SEEDS)
    return pd.concat(pd.read_csv(folder / "curve.csv") for folder in folders)


def target_of(results, name):
    return curves(results, name, "random").groupby("judgments")["pearson"].mean().max()


def report(results, name, strategy):
    target, curve = target_of(results, name), curves(results, name, strategy)
    needed = judgments_to_reach(curve, target)
    total = min(curve["judgments"], key=lambda total: max(total * 5 / needed, needed / total / 5))
    errors, covered, qualities = [], 0, []
    for seed in SEEDS:
        model = Model.load(study_folder(results, name, "usual", strategy, seed) / f"{total}.npz")
        forecast = make_forecast(model, strategy=strategy)
        more = judgments_needed(forecast, target)
        errors.append(f"{(total + more.expected) / needed - 1:+.0%}")
        covered += more.low <= needed - total <= more.high
        qualities.append(forecast["now"]["quality"])
    true = curve.loc[curve["judgments"] == total, "pearson"].mean()
    rough = rough_judgments(len(model.stimuli), model.dimensions, target, strategy).expected
    print(
        f"| {name} | {strategy} | {needed:,.0f} | {total:,} | {', '.join(errors)} | {covered} "
        f"| {sum(qualities) / len(SEEDS):.2f}, {true:.2f} | {rough / needed - 1:+.0%} |"
    )


def report_own_dimensions(data, results, name):
    truth, _ = truth_and_yardstick(data, results, name)
    needed, errors = 48 * len(truth), []
    for seed in SEEDS:
        [(judgments, _)] = run_study(truth, "random", [needed // 5], ONE_MEMBER, seed)
        forecast = make_forecast(fit_ensemble(judgments, members=1, seed=seed), strategy="random")
        more = judgments_needed(forecast, target_of(results, name))
        errors.append(f"{(len(judgments) + more.expected) / needed - 1:+.0%}")
    print(
        f"| {name} | random, own dimensions | {needed:,} | {needed // 5:,} | {', '.join(errors)} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--truths", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    arguments = parser.parse_args()
    print("| Truth | Strategy | Needed | Made at | Error | In interval | Quality, true | Rough |")
    for name in arguments.truths:
        for strategy in ("auto", "random", "paper"):
            report(arguments.results, name, strategy)
        report_own_dimensions(arguments.data, arguments.results, name)
