"""The time of each analysis call on the birds, and of the matrix of 5,000 stimuli.

python benchmarks/analysis_speed.py DATA
"""

import argparse
import io
import resource
import time
from pathlib import Path

import numpy as np

import similis


def timed(name, call):
    started, used = time.perf_counter(), time.process_time()
    result = call()
    if hasattr(result, "savefig"):
        result.savefig(io.BytesIO(), format="pdf")
    print(f"| {name} | {time.perf_counter() - started:.1f} | {time.process_time() - used:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    birds = parser.parse_args().data / "birds"
    print("| Call | Seconds | CPU seconds |\n|---|---|---|")
    mean = np.random.default_rng(0).normal(0, 0.1, (3, 5000, 16))
    large = similis.Model(tuple(map(str, range(5000))), mean, np.full_like(mean, 0.02))
    timed("`matrix` of 5,000 stimuli", lambda: similis.matrix(large))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    judgments, images = similis.read_judgments(birds / "train.csv"), birds / "images"
    model = similis.fit(judgments)
    similis.plot_matrix(model, model.stimuli[:3]).savefig(io.BytesIO(), format="pdf")
    timed("`matrix`", lambda: similis.matrix(model))
    timed("`matrix`, a bound by label", lambda: similis.matrix(model, labels="folder", bound="low"))
    timed("`consensus`", lambda: similis.consensus(model))
    timed("`plot_map`", lambda: similis.plot_map(model, images))
    timed("`plot_matrix`", lambda: similis.plot_matrix(model))
    timed("`plot_dendrogram`", lambda: similis.plot_dendrogram(model))
    timed("`plot_neighbours`", lambda: similis.plot_neighbours(model, images=images))
    timed("`plot_dimensions`", lambda: similis.plot_dimensions(model, images))
    timed("`learning_curve`", lambda: similis.learning_curve(judgments))
    timed("`reliability`", lambda: similis.reliability(judgments))
    print(f"Peak memory of the large matrix: {peak:.2f} GB")
