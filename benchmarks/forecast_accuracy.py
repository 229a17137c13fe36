"""Checks forecasts against the simulated studies that `simulation_curves.py` left in RESULTS.

    python benchmarks/forecast_accuracy.py DATA RESULTS

The target is the Pearson correlation of `random` at 48 judgments an image. Each forecast comes from
a new study that is stopped at a fifth of the judgments that its strategy really needed.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd
from similis.forecast.rough import rough_judgments
from simulation_studies import ONE_MEMBER, SEEDS, TRUTHS, study_folder, truth_and_yardstick

from similis.forecast.estimate import make_forecast
from similis.forecast.outlook import judgments_needed
from similis.simulation.curves import judgments_to_reach, round_totals
from similis.simulation.study import run_study

FORECASTS = 3


def curves(results, name, strategy):
    folders = (study_folder(results, name, "usual", strategy, s) for s in range(SEEDS[name]))
    return pd.concat(pd.read_csv(folder / "curve.csv") for folder in folders)


def report(data, results, name, strategy):
    truth, _ = truth_and_yardstick(data, results, name)
    target = curves(results, name, "random").groupby("judgments")["pearson"].mean().max()
    needed = judgments_to_reach(curves(results, name, strategy), target)
    totals = round_totals(round(needed / 5), 1 if strategy == "random" else 3)
    cells, covered = [], 0
    for dimensions in (0, None):
        conditions, errors = replace(ONE_MEMBER, dimensions=dimensions), []
        for seed in range(FORECASTS):
            *_, (_, model) = run_study(truth, strategy, totals, conditions, seed)
            more = judgments_needed(make_forecast(model, strategy=strategy), target)
            errors.append(f"{(totals[-1] + more.expected) / needed - 1:+.0%}")
            covered += more.low <= needed - totals[-1] <= more.high
        cells.append(", ".join(errors))
    rough = rough_judgments(*truth.shape, target, strategy).expected
    cells += [f"{covered} of {2 * FORECASTS}", f"{rough / needed - 1:+.0%}"]
    print(f"| {name} | {strategy} | {needed:,.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--truths", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    arguments = parser.parse_args()
    print("| Truth | Strategy | Needed | Own dimensions | True ones | In interval | Rough |")
    for name in arguments.truths:
        for strategy in ("auto", "random", "paper"):
            report(arguments.data, arguments.results, name, strategy)
