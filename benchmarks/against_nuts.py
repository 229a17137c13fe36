"""Compares the widths of `similis.fit`'s intervals with those of NUTS on the Pyro program.

    python benchmarks/against_nuts.py [--draws N]

The answers are simulated. NUTS starts from a draw of the fit, and takes some minutes.
"""

import argparse

import numpy as np
import pyro
import torch
from fit_accuracy import simulate
from pyro.infer import MCMC, NUTS
from pyro.infer.autoguide import init_to_value

import similis
from similis.embedding.definition.program import embedding_program
from similis.embedding.draws import Draws
from similis.embedding.results.pairs import sample_pairs, summarise_pairs

CASES = (12, 2, 40), (12, 2, 300), (20, 3, 150)
"""Stimuli, dimensions and judgments."""


def compare(count, dimensions, budget, draws):
    rng = np.random.default_rng(0)
    judgments = simulate(rng.normal(scale=0.2, size=(count, dimensions)), budget, rng)
    ours = similis.fit(judgments, dimensions)
    start = init_to_value(values={"position": torch.from_numpy(ours.draw(0, 0))})
    kernel = NUTS(
        embedding_program,
        init_strategy=start,
        max_tree_depth=6,
        jit_compile=True,
        ignore_jit_warnings=True,
    )
    pyro.set_rng_seed(0)
    mcmc = MCMC(kernel, draws, draws // 2, disable_progbar=True)
    mcmc.run(judgments, dimensions)
    points = mcmc.get_samples()["position"].numpy()
    mean, sd, deviations = Draws.of(points - points.mean(axis=1, keepdims=True))
    theirs = similis.Model(ours.stimuli, mean[None], sd[None], deviations=deviations[None])
    summaries = [summarise_pairs(model, *sample_pairs(count)) for model in (ours, theirs)]
    widths = [np.mean(each.similarity_high - each.similarity_low) for each in summaries]
    agreement = np.corrcoef([each.similarity for each in summaries])[0, 1]
    print(f"| {count} | {dimensions} | {budget} | {widths[0] / widths[1]:.2f} | {agreement:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=300)
    arguments = parser.parse_args()
    print("| Stimuli | Dimensions | Judgments | Our width over theirs | Correlation of means |")
    for case in CASES:
        compare(*case, arguments.draws)
