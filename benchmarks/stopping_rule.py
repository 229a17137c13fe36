"""Runs simulated studies as a server would, and shows where the convergence rule stops them.

    python benchmarks/stopping_rule.py DATA

Rounds have the server's size, three members and a dimensionality of their own choosing.
"""

import argparse
from pathlib import Path

import numpy as np
from fit_accuracy import simulate

import similis
from similis.embedding.results.convergence import measure_convergence
from similis.forecast.estimate import make_forecast
from similis.forecast.stopping import Measures, has_converged
from similis.selection.sizes import round_size
from similis.simulation.study import Conditions, run_study
from similis.simulation.truth import invent_truth
from similis.simulation.yardstick import Yardstick

MOST_AN_IMAGE = 100
PROBE_SHARE = 3 / 43


def stop(truth, seed):
    """Judgments an image, estimated quality and true quality when the study stops."""
    size, most = round_size(len(truth)), MOST_AN_IMAGE * len(truth)
    probes = simulate(truth, int(PROBE_SHARE * most), np.random.default_rng([seed, 1]))
    rounds, previous = [], None
    totals = range(size, most, size)
    for judgments, model in run_study(truth, "auto", totals, Conditions(dimensions=0), seed):
        so_far = probes.subset(slice(int(PROBE_SHARE * len(judgments))))
        measures = vars(measure_convergence(model, previous, so_far))
        quality = make_forecast(model, judgments)["now"]["quality"]
        rounds.append(Measures(len(judgments), quality=quality, **measures))
        previous = model
        if has_converged(rounds):
            break
    return len(judgments) / len(truth), quality, Yardstick(truth).measure(model).pearson


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    birds = similis.fit(parser.parse_args().data / "birds" / "train.csv", 6, members=1)
    truths = {
        "30 images, 2 dimensions": invent_truth(30, 2),
        "100 images, 4 dimensions": invent_truth(100, 4),
        "birds": birds.mean[0],
    }
    print("| Truth | Stops at, judgments an image | Estimated quality | True quality |")
    for name, truth in truths.items():
        columns = np.transpose([stop(truth, seed) for seed in range(3)])
        cells = [
            ", ".join(f"{value:.{digits}f}" for value in column)
            for column, digits in zip(columns, (0, 2, 2), strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
