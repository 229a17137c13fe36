"""The public data sets that the benchmarks read, and samples of them."""

from functools import cache

import numpy as np

import similis
from similis.judgments.arrays import Judgments
from similis.judgments.sources import as_judgments


@cache
def read_split(folder):
    """The training and test judgments of a data set, over the same stimuli."""
    train, test = (as_judgments(next(folder.glob(f"{part}.csv*"))) for part in ("train", "test"))
    return train, test.over(train.stimuli)


def read_all(folder):
    """Both together."""
    return Judgments.concatenate(read_split(folder))


@cache
def image_features(folder, kept):
    """The default features of a data set's images, or None. They are saved in the folder `kept`."""
    if not (folder / "images").exists():
        return None
    file = kept / f"{folder.name}.npz"
    if not file.exists():
        from similis.features.extraction import folder_features

        folder_features(folder / "images")[0].save(file)
    return similis.read_features(file)


def sample(judgments, count, seed):
    """`count` of the judgments at random. For one seed, a larger sample holds a smaller."""
    return judgments.subset(np.random.default_rng(seed).permutation(len(judgments))[:count])
