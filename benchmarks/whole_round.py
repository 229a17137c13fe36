"""Times a round at the paper's size: three members, the measures, the forecast and 3,312 trials.

    python benchmarks/whole_round.py DATA [--psiz-seconds SECONDS]

The first round has no earlier model, and the second resumes it with 3,312 more judgments.
SECONDS is what `fit_speed.py DATA imagenet_50k` reports for one PsiZ member on the same machine.
"""

import argparse
import resource
import time
from pathlib import Path

from data_sets import read_split

from similis.embedding.ensemble import fit_ensemble
from similis.embedding.results.convergence import measure_convergence
from similis.forecast.estimate import make_forecast
from similis.selection.plan import plan_selection, select_trials
from similis.selection.sizes import round_size


def run_round(name, judgments, probes, previous, psiz_seconds):
    seconds = {}

    def timed(step, function):
        started = time.perf_counter()
        result = function()
        seconds[step] = time.perf_counter() - started
        return result

    def choose(strategy):
        count = round_size(len(model.stimuli))
        return select_trials(model, plan_selection(model, count, strategy=strategy))

    model = timed("fit", lambda: fit_ensemble(judgments, previous=previous))
    timed("measures", lambda: measure_convergence(model, previous, probes))
    timed("forecast", lambda: make_forecast(model))
    timed("selection", lambda: choose("auto"))
    total = sum(seconds.values())
    steps = ", ".join(f"{step} {taken:.1f}" for step, taken in seconds.items())
    share = f", {total / psiz_seconds:.1%} of one PsiZ member" if psiz_seconds else ""
    print(f"{name}, {len(judgments):,} judgments: {total:.1f} s ({steps}){share}", flush=True)
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--psiz-seconds", type=float)
    arguments = parser.parse_args()
    train, test = read_split(arguments.data / "imagenet_50k")
    earlier = train.subset(slice(-round_size(len(train.stimuli))))
    first = run_round("From scratch", earlier, test, None, arguments.psiz_seconds)
    run_round("Resumed", train, test, first, arguments.psiz_seconds)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
