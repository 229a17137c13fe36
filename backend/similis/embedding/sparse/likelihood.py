"""The likelihood of choices when log similarity is a dot product, as compiled passes."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from similis.array_types import Doubles, Floats
from similis.embedding.definition.spaces import BETA
from similis.embedding.inference.arithmetic import choice_probability, compiled
from similis.embedding.inference.blocks import BLOCK, Blocks
from similis.embedding.inference.likelihood import compare, shares_of, table
from similis.embedding.inference.threads import thread_map

LANES = 16
"""Rows are padded to a multiple of this many values, which is one line of the processor's cache."""


def log_likelihood(values: Floats, blocks: Blocks) -> tuple[float, Floats]:
    """The sum of weight x log P at `values` (n, d), and its gradient."""
    total, (gradient,) = _summed(_add_gradient, blocks, values)
    return total, gradient


def curvatures(mean: Floats, variance: Floats, blocks: Blocks) -> tuple[Floats, Floats]:
    """The diagonal (n, d) of the Fisher information at `mean`, and what the `variance` of the
    other stimuli's values adds to it on average."""
    _, (information, blur) = _summed(_add_curvatures, blocks, mean, variance)
    return information.clip(0), blur


def _summed(
    kernel: Callable[..., float], blocks: Blocks, *inputs: Floats
) -> tuple[float, list[Floats]]:
    """Run a kernel that adds up one array for each input, over all blocks and on all cores."""
    count, dimensions = inputs[0].shape
    padded = [_aligned(count, dimensions) for _ in inputs]
    for target, source in zip(padded, inputs, strict=True):
        target[:, :dimensions] = source

    def run(share: Blocks) -> tuple[Any, ...]:
        sums = [_aligned(count, dimensions) for _ in inputs]
        return kernel(share.pairs, share.shape, share.weight, *padded, *sums), *sums

    totals, *parts = zip(*thread_map(run, shares_of(blocks, count)), strict=True)
    return sum(totals), [reduce(iadd, part)[:, :dimensions] for part in parts]


def _aligned(count: int, dimensions: int) -> Floats:
    """Zeros whose rows begin on cache lines."""
    width = dimensions + -dimensions % LANES
    spare = np.zeros(count * width + LANES, dtype=np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + count * width].reshape(count, width)


@compiled
def _weigh(values: Floats, pairs: NDArray[np.int32], offered: int, tables: Floats) -> None:
    """Fill the first two `tables` with a block's similarities, and their sums from each place."""
    similarities, remaining, distances, ones = tables[0], tables[1], tables[2], tables[3, 0]
    for place in range(offered):
        for trial in range(pairs.shape[2]):
            first, second = np.uint64(pairs[place, 0, trial]), np.uint64(pairs[place, 1, trial])
            product = np.float32(0)
            for axis in range(values.shape[1]):
                product += values[first, axis] * values[second, axis]
            # The distance that has this log similarity.
            distances[place, trial] = product / np.float32(-BETA)
    compare(distances, ones, offered, similarities, remaining)


@compiled
def _tables() -> Floats:
    return np.ones((4, *table().shape), dtype=np.float32)


@compiled
def add_probabilities(
    values: Floats, pairs: NDArray[np.int32], shape: NDArray[np.int32], totals: Doubles
) -> None:
    """Add each judgment's probability at `values` to `totals` (blocks, 64)."""
    tables = _tables()
    similarities, remaining = tables[0], tables[1]
    for block in range(len(pairs)):
        _weigh(values, pairs[block], int(shape[block, 0]), tables)
        for trial in range(BLOCK):
            probability = np.float64(1)
            for place in range(shape[block, 1]):
                probability *= choice_probability(
                    similarities[place, trial], remaining[place, trial]
                )
            totals[block, trial] += probability


@compiled
def _add_gradient(
    pairs: NDArray[np.int32],
    shape: NDArray[np.int32],
    weight: Floats,
    values: Floats,
    gradient: Floats,
) -> float:
    tables, exposure, total = _tables(), np.empty(BLOCK, dtype=np.float32), 0.0
    similarities, remaining = tables[0], tables[1]
    for block in range(len(pairs)):
        offered, picked = int(shape[block, 0]), int(shape[block, 1])
        _weigh(values, pairs[block], offered, tables)
        exposure[:] = 0
        for place in range(offered):
            if place < picked:
                for trial in range(BLOCK):
                    chance = choice_probability(similarities[place, trial], remaining[place, trial])
                    total += weight[block, trial] * np.log(chance)
                    exposure[trial] += np.float32(1) / remaining[place, trial]
            for trial in range(BLOCK):
                # d log P / d log similarity is 1 if picked, less its chances of being picked.
                surprise = np.float32(place < picked) - similarities[place, trial] * exposure[trial]
                pull = weight[block, trial] * surprise
                first = np.uint64(pairs[block, place, 0, trial])
                second = np.uint64(pairs[block, place, 1, trial])
                for axis in range(values.shape[1]):
                    gradient[first, axis] += pull * values[second, axis]
                for axis in range(values.shape[1]):
                    gradient[second, axis] += pull * values[first, axis]
    return total


@compiled
def _add_curvatures(
    pairs: NDArray[np.int32],
    shape: NDArray[np.int32],
    weight: Floats,
    mean: Floats,
    variance: Floats,
    information: Floats,
    blur: Floats,
) -> float:
    """A pick's information on a value is the variance, under its chances, of that value's partner
    in the picked pair, or 0 if the pair lacks the stimulus."""
    tables, partner = _tables(), np.zeros_like(mean)
    similarities, remaining = tables[0], tables[1]
    for block in range(len(pairs)):
        offered, picked = int(shape[block, 0]), int(shape[block, 1])
        _weigh(mean, pairs[block], offered, tables)
        for trial, stage in np.ndindex(BLOCK, picked):
            worth = weight[block, trial]
            for place, end in np.ndindex(offered - stage, 2):
                ends = pairs[block, stage + place]
                own, other = np.uint64(ends[end, trial]), np.uint64(ends[1 - end, trial])
                chance = choice_probability(
                    similarities[stage + place, trial], remaining[stage, trial]
                )
                often, told = worth * chance, worth * chance * (np.float32(1) - chance)
                for axis in range(mean.shape[1]):
                    partner[own, axis] += chance * mean[other, axis]
                for axis in range(mean.shape[1]):
                    information[own, axis] += often * mean[other, axis] * mean[other, axis]
                for axis in range(mean.shape[1]):
                    blur[own, axis] += told * variance[other, axis]
            for place, end in np.ndindex(offered - stage, 2):
                own = np.uint64(pairs[block, stage + place, end, trial])
                for axis in range(mean.shape[1]):
                    information[own, axis] -= worth * partner[own, axis] * partner[own, axis]
                    partner[own, axis] = 0
    return 0.0
