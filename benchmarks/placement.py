"""How well a model places images that nobody judged, and which blocks of features it finds.

    python benchmarks/placement.py DATA [--only birds|shoes|flowers]

Birds and shoes: each tenth of the images is withheld in turn, with every judgment that shows one.
One member is fitted to the rest, the tenth is placed, and people's test triplets are scored.
Flowers: simulated observers go by colour, by texture or by kind, each defined without the network.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_laplace
from skimage.color import rgb2lab

import similis
from similis.embedding.results.pairs import expected_similarity
from similis.evaluation.distances import pair_distances
from similis.evaluation.triplets import implied_triplets
from similis.features.extraction import folder_features
from similis.features.table import Recipe
from similis.judgments.arrays import Judgments
from similis.judgments.sources import as_judgments
from similis.selection.random_trials import random_trials
from similis.simulation.observers import answer

FOLDS = 10
FILES = {"birds": ("train.csv", "test.csv"), "shoes": ("train.csv.gz", "test.csv.gz")}
MOST_JUDGMENTS = 20_000
SIMULATED_JUDGMENTS = 300


def right(closeness, triplets):
    anchor, near, far = triplets.T
    return closeness(anchor, near) > closeness(anchor, far)


def similarity(model, first, second):
    return expected_similarity(model, first, second).mean(axis=0)


def withheld_images(folder, rng):
    features, _ = folder_features(folder / "images")
    raw, _ = folder_features(folder / "images", recipe=Recipe.OUTPUT)
    names = np.array(features.stimuli)
    train, test = (as_judgments(folder / file).usable().over(names) for file in FILES[folder.name])
    train = train.subset(rng.permutation(len(train))[:MOST_JUDGMENTS])
    triplets, fold = implied_triplets(test)[0], rng.permutation(len(names)) % FOLDS
    by_network = right(lambda *pairs: -pair_distances(raw.values, *pairs)[0], triplets)
    outcomes = {"judged": [], "placed": [], "raw network": []}
    for withheld in range(FOLDS):
        kept = np.flatnonzero(fold != withheld)
        judgments = train.subset(train.showing_only(names[kept])).over(names[kept].tolist())
        model = similis.fit(judgments, members=1, features=features.take(kept), seed=withheld)
        met = right(
            partial(similarity, similis.place(model, features).over(features.stimuli)), triplets
        )
        new = (fold[triplets] == withheld).any(axis=1)
        for name, found in zip(outcomes, (met[~new], met[new], by_network[new]), strict=True):
            outcomes[name].append(found)
    shares = (f"{name} {np.concatenate(found).mean():.1%}" for name, found in outcomes.items())
    print(f"{folder.name}, triplet accuracy: {', '.join(shares)}", flush=True)


def ways_of_seeing(folder, names):
    """Each observer's true coordinates, before scaling."""
    squares = (ImageOps.fit(Image.open(folder / name).convert("RGB"), (128, 128)) for name in names)
    middles = [rgb2lab(np.asarray(square))[32:96, 32:96] for square in squares]
    labels = np.unique([name.partition("/")[0] for name in names], return_inverse=True)[1]
    return {
        "colour": np.array([lab.mean(axis=(0, 1)) for lab in middles]),
        "texture": np.log(
            [
                [gaussian_laplace(lab[..., 0], size).std() for size in (1, 2, 4, 8)]
                for lab in middles
            ]
        ),
        "kind": np.eye(labels.max() + 1)[labels],
    }


def simulated_observers(folder, rng):
    features, _ = folder_features(folder)
    names = features.stimuli

    def judgments(truth, count):
        trials = random_trials(len(names), count, 8, rng)
        choices, ones = answer(truth, trials, 2, rng), np.ones(count)
        return Judgments(names, trials.query, trials.references, choices, ones, -ones)

    for way, points in ways_of_seeing(folder, names).items():
        truth = 0.25 * (points - points.mean(axis=0)) / np.sqrt(points.var(axis=0).sum())
        train, test = judgments(truth, SIMULATED_JUDGMENTS), judgments(truth, 2000)
        models = [similis.fit(train, members=1, features=given) for given in (features, None)]
        with_them, without = (similis.score(model, test)["log_loss"] for model in models)
        shares = ", ".join(f"{name} {share:.0%}" for name, share in models[0].shares.items())
        print(
            f"flowers by {way}: loss {with_them:.2f}, or {without:.2f} without features; {shares}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=[*FILES, "flowers"])
    arguments = parser.parse_args()
    for name in FILES:
        if arguments.only in (None, name):
            withheld_images(arguments.data / name, np.random.default_rng(0))
    if arguments.only in (None, "flowers"):
        simulated_observers(arguments.data / "flowers" / "images", np.random.default_rng(0))
