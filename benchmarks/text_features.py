"""What text features save: fits to simulated odd-one-out answers, scored on people's real ones.

python benchmarks/text_features.py DATA
"""

import argparse
from pathlib import Path

import numpy as np

import similis
from similis.features.extraction import folder_features
from similis.judgments.arrays import ODD_ONE_OUT, Judgments
from similis.selection.random_trials import random_trials
from similis.stimuli.medium import MEDIA


def simulated(truth, count, rng):
    """A pair is kept together with probability proportional to exp(dot product)."""
    trials = random_trials(len(truth.stimuli), count, 2, rng)
    items = truth.values[np.column_stack([trials.query, trials.references[:, :2]])]
    others = (items[:, [1, 0, 0]] * items[:, [2, 2, 1]]).sum(axis=2)
    odd = (others + rng.gumbel(size=others.shape)).argmax(axis=1)[:, None]
    ones, rule = np.ones(count), np.full(count, ODD_ONE_OUT)
    return Judgments(truth.stimuli, trials.query, trials.references, odd, ones, -ones, rule)


def main(data, answers):
    truth = similis.read_features(data / "things/truth.csv.gz")
    features, skipped = folder_features(data / "things/words.csv", MEDIA["text"].feature_model)
    people = similis.read_judgments(data / "things/people.csv.gz")
    print(f"{len(skipped)} words are spelt like another, and have no features.")
    print("| Simulated answers | Without features | With features |\n|---|---|---|")
    for count in answers:
        judgments = simulated(truth, count, np.random.default_rng(0))
        models = (similis.fit(judgments, members=1, features=given) for given in (None, features))
        scores = (f"{similis.score(model, people)['triplet_accuracy']:.1%}" for model in models)
        print(f"| {count:,} | {' | '.join(scores)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--answers", type=int, nargs="+", default=[5_000 << n for n in range(5)])
    main(**vars(parser.parse_args()))
