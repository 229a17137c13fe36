"""Searches a pool of near and far stimuli for the references that best suit one query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from similis.array_types import Floats
from similis.embedding.definition.spaces import BETA
from similis.embedding.inference.arithmetic import compiled, similarity
from similis.judgments.arrays import PAD
from similis.selection.uncertainty import TINY, Positions

NEAR = 64
FAR = 192
STARTS = 3

# How soon the gain of an uncertain reference saturates.
_SATURATION = np.float32(0.5 * BETA**2)
# The worth of information along the uncertain part of a line, beside 1 along its known part.
_UNDIRECTED = np.float32(0.4)
# A further charge on dominant references, which leave the later choices little to tell.
_DOMINANCE = np.float32(1.0)


class Pool(NamedTuple):
    """What each stimulus on offer is worth. The last axis runs over them, so loops vectorise.

    `line` (d, size) points to the query, and `query_line` is the query's payoff times that.
    A value is the fall in error for a unit of information along the line.
    """

    similarity: Floats
    line: Floats
    query_line: Floats
    reference_value: Floats
    total_value: Floats


@compiled
def gather(
    axes: Floats, variance: Floats, reach: Floats, query: int, uniform: Floats
) -> NDArray[np.int32]:
    """The `NEAR` stimuli nearest the query, then a random one for each number in `uniform`.

    `axes` is (d, n). `reach` (n,) starts at 0, and remembers how far a query's nearest go.
    """
    dimensions, n_stimuli = axes.shape
    squares = variance.copy()
    for axis in range(dimensions):
        here = axes[axis, query]
        for other in range(n_stimuli):
            squares[other] += (axes[axis, other] - here) ** 2
    if reach[query] == 0:
        reach[query] = _reach(squares)
    limit, squares[query] = reach[query], np.inf
    pool = np.empty(NEAR + len(uniform), dtype=np.int32)
    size = 0
    for other in range(n_stimuli):
        if squares[other] <= limit and size < NEAR:
            pool[size], squares[other] = other, np.inf
            size += 1
    for draw in uniform:
        other = int(np.float64(draw) * n_stimuli)
        if squares[other] < np.inf:
            pool[size], squares[other] = other, np.inf
            size += 1
    return pool[:size]


@compiled
def _reach(squares: Floats) -> float:
    """A bound that takes in a little over `NEAR` values, or all: bisection is SIMD, sorting not."""
    low, high = np.float32(0), squares[highest(squares)]
    for _ in range(16):
        middle, within = (low + high) / np.float32(2), 0
        for index in range(len(squares)):
            within += squares[index] <= middle
        low, high = (low, middle) if within > NEAR else (middle, high)
    return float(high)


@compiled
def highest(values: Floats) -> int:
    """The index of the largest value."""
    best, top = 0, values[0]
    for index in range(len(values)):
        if values[index] > top:
            best, top = index, values[index]
    return best


@compiled
def appraise(positions: Positions, payoff: Floats, query: int, stimuli: NDArray[np.int32]) -> Pool:
    """Value each of `stimuli` as a reference for `query`."""
    mean, sd, variance, _ = positions
    size, dimensions = len(stimuli), mean.shape[1]
    similar = np.empty(size, dtype=np.float32)
    line = np.empty((dimensions, size), dtype=np.float32)
    reference_value = np.empty(size, dtype=np.float32)
    gap = np.empty(dimensions, dtype=np.float32)
    for column in range(size):
        other = stimuli[column]
        square, value = variance[query] + variance[other], np.float32(0)
        for axis in range(dimensions):
            gap[axis] = mean[query, axis] - mean[other, axis]
            square += gap[axis] ** 2
            own, theirs = sd[query, axis] ** 2, sd[other, axis] ** 2
            unknown = (
                payoff[other, axis, axis] * (own + theirs) + payoff[query, axis, axis] * theirs
            )
            value += _UNDIRECTED * unknown
        similar[column] = np.sqrt(square)
        saturation = np.float32(1) + _SATURATION * variance[other] / np.float32(dimensions)
        shrink = np.float32(1) / np.sqrt(square * saturation)
        for row in range(dimensions):
            line[row, column] = gap[row] * shrink
            for axis in range(dimensions):
                value += gap[row] * payoff[other, row, axis] * gap[axis]
        reference_value[column] = value * shrink * shrink
    # Only ratios matter, and the squares of raw similarities can underflow.
    nearest = similar[0]
    for length in similar:
        nearest = min(nearest, length)
    for column in range(size):
        similar[column] = similarity(similar[column] - nearest)
    query_line = np.zeros((dimensions, size), dtype=np.float32)
    total_value = reference_value.copy()
    for row in range(dimensions):
        for axis in range(dimensions):
            entry = payoff[query, row, axis]
            for column in range(size):
                query_line[row, column] += entry * line[axis, column]
        for column in range(size):
            total_value[column] += query_line[row, column] * line[row, column]
    return Pool(similar, line, query_line, reference_value, total_value)


@compiled
def best_references(pool: Pool, references: int, uniform: Floats) -> NDArray[np.int32]:
    """Places in the pool. The first reference fixes a trial's radius, so a set grows from the
    nearest and from one for each of `uniform`. The best set's members are each replaced once.
    """
    dimensions, size = pool.line.shape
    gains = np.empty(size, dtype=np.float32)
    pull = np.empty((2, dimensions), dtype=np.float32)
    slots = np.empty(references, dtype=np.int32)
    best, best_gain, gain = slots, 0.0, 0.0
    for start in range(-1, len(uniform)):
        slots[:] = PAD
        if start < 0:
            slots[0] = highest(pool.similarity)
        else:
            slots[0] = int((start + uniform[start]) / len(uniform) * size)
        for slot in range(1, references + 1):
            gain = _refill(pool, slots, slot % references, gains, pull)
        if start < 0 or gain > best_gain:
            best, best_gain = slots.copy(), gain
    for slot in range(1, references):
        _refill(pool, best, slot, gains, pull)
    return best


@compiled
def _refill(pool: Pool, slots: NDArray[np.int32], slot: int, gains: Floats, pull: Floats) -> float:
    """Put in `slot` the reference that best completes the others, and return the trial's gain.

    That is the gain from the first choice: with choice probabilities p, each reference earns
    p(1 - p) of its value, and the query the variance under p of the lines, measured by its payoff.
    """
    similar, line, query_line, reference_value, total_value = pool
    dimensions, size = line.shape
    slots[slot] = PAD
    total = earned = overlap = np.float32(0)
    pull[:] = 0
    for held in slots:
        if held != PAD:
            total += similar[held]
            earned += similar[held] * total_value[held]
            overlap += similar[held] ** 2 * (reference_value[held] + _DOMINANCE * total_value[held])
            for axis in range(dimensions):
                pull[0, axis] += similar[held] * line[axis, held]
                pull[1, axis] += similar[held] * query_line[axis, held]
    gains[:] = 0
    for axis in range(dimensions):
        overlap += pull[0, axis] * pull[1, axis]
        twice = np.float32(2) * pull[1, axis]
        for column in range(size):
            gains[column] += twice * line[axis, column]
    for column in range(size):
        own = similar[column] * total_value[column]
        share = np.float32(1) / (total + similar[column] + TINY)
        lost = overlap + similar[column] * (own + _DOMINANCE * own + gains[column])
        gains[column] = (earned + own - lost * share) * share
    for held in slots:
        if held != PAD:
            gains[held] = -np.inf
    slots[slot] = highest(gains)
    return float(gains[slots[slot]])
