"""Greedy search for the batch of trials that most reduces a weighted sum of variances.

With covariance C and weight W, a stimulus contributes tr(WC) to the error, and information along a
line u lowers that by about u'Gu, where G = CWC is its `payoff`. The neediest stimulus becomes the
query, its references are searched for, and C and G are updated as if the answer were in.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from similis.embedding.choice import BETA, FAST_MATH, similarity
from similis.judgments.arrays import MAX_REFERENCES, PAD
from similis.selection.uncertainty import TINY, Floats, linearise

_NEAR = 64
_FAR = 192
_STARTS = 4
# The information of one reference in a balanced trial, which sets how soon its gain saturates.
_SATURATION = np.float32(0.2 * BETA**2)

_compiled = njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")


class Beliefs(NamedTuple):
    """`mean` (n, d), `variance` (n,) over all dimensions, `covariance` and `payoff` (n, d, d)."""

    mean: Floats
    variance: Floats
    covariance: Floats
    payoff: Floats


class _Pool(NamedTuple):
    """The references on offer to one query. The last axis runs over them, so loops vectorise."""

    stimulus: NDArray[np.int32]
    similarity: Floats
    line: Floats
    query_payoff_line: Floats
    reference_value: Floats
    total_value: Floats


@_compiled
def search_trials(
    beliefs: Beliefs, count: int, references: int, choose: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """(count, 1 + references) stimuli, the query first. `beliefs` is updated in place."""
    n_stimuli, dimensions = beliefs.mean.shape
    axes = np.ascontiguousarray(beliefs.mean.T)
    need = np.empty(n_stimuli, dtype=np.float32)
    for stimulus in range(n_stimuli):
        need[stimulus] = np.trace(beliefs.payoff[stimulus])
    reach = np.zeros(n_stimuli, dtype=np.float32)
    lines = np.empty((2, MAX_REFERENCES, dimensions), dtype=np.float32)
    work = np.empty((4, MAX_REFERENCES), dtype=np.float32)
    scratch = np.empty((2, dimensions), dtype=np.float32)
    shown = np.empty((count, 1 + references), dtype=np.int32)
    for trial in range(count):
        query = _highest(need)
        pool = _appraise(beliefs, query, _gather(axes, beliefs.variance, reach, query, rng))
        chosen = pool.stimulus[_best_references(pool, references, rng)]
        shown[trial, 0], shown[trial, 1:] = query, chosen
        linearise(beliefs.mean, beliefs.variance, query, chosen, choose, lines, work)
        for slot, reference in enumerate(chosen):
            need[reference] = _learn(beliefs, reference, lines[0, slot], scratch)
            need[query] = _learn(beliefs, query, lines[1, slot], scratch)
    return shown


@_compiled
def _highest(values: Floats) -> int:
    best, top = 0, values[0]
    for index in range(len(values)):
        if values[index] > top:
            best, top = index, values[index]
    return best


@_compiled
def _gather(
    axes: Floats, variance: Floats, reach: Floats, query: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """The query's nearest stimuli, and random others. `reach` remembers how far the nearest go."""
    dimensions, n_stimuli = axes.shape
    squares = variance + TINY
    for axis in range(dimensions):
        here = axes[axis, query]
        for other in range(n_stimuli):
            squares[other] += (axes[axis, other] - here) ** 2
    squares[query] = np.inf
    near = min(_NEAR, n_stimuli - 1)
    if reach[query] == 0:
        reach[query] = np.partition(squares, near - 1)[near - 1]
    limit = reach[query]
    pool = np.empty(near + _FAR, dtype=np.int32)
    size = 0
    for other in range(n_stimuli):
        if squares[other] <= limit and size < near:
            pool[size], squares[other] = other, np.inf
            size += 1
    for _ in range(_FAR):
        other = int(rng.random() * n_stimuli)
        if squares[other] < np.inf:
            pool[size], squares[other] = other, np.inf
            size += 1
    return pool[:size]


@_compiled
def _appraise(beliefs: Beliefs, query: int, stimuli: NDArray[np.int32]) -> _Pool:
    """What a unit of information along each stimulus's line to the query is worth to both."""
    mean, variance, _, payoff = beliefs
    size, dimensions = len(stimuli), mean.shape[1]
    similar = np.empty(size, dtype=np.float32)
    line = np.empty((dimensions, size), dtype=np.float32)
    reference_value = np.empty(size, dtype=np.float32)
    gap = np.empty(dimensions, dtype=np.float32)
    for column, other in enumerate(stimuli):
        square = variance[query] + variance[other] + TINY
        for axis in range(dimensions):
            gap[axis] = mean[query, axis] - mean[other, axis]
            square += gap[axis] ** 2
        similar[column] = similarity(np.sqrt(square))
        saturation = np.float32(1) + _SATURATION * variance[other] / np.float32(dimensions)
        shrink = np.float32(1) / np.sqrt(square * saturation)
        value = np.float32(0)
        for row in range(dimensions):
            line[row, column] = gap[row] * shrink
            for axis in range(dimensions):
                value += gap[row] * payoff[other, row, axis] * gap[axis]
        reference_value[column] = value * shrink * shrink
    # Only ratios matter, and the squares of raw similarities can underflow.
    similar /= similar.max()
    query_payoff_line = np.zeros((dimensions, size), dtype=np.float32)
    total_value = reference_value.copy()
    for row in range(dimensions):
        for axis in range(dimensions):
            entry = payoff[query, row, axis]
            for column in range(size):
                query_payoff_line[row, column] += entry * line[axis, column]
        for column in range(size):
            total_value[column] += query_payoff_line[row, column] * line[row, column]
    return _Pool(stimuli, similar, line, query_payoff_line, reference_value, total_value)


@_compiled
def _best_references(pool: _Pool, references: int, rng: np.random.Generator) -> NDArray[np.int32]:
    """Grow a set from each of a few first references, since that one fixes the trial's radius."""
    dimensions, size = pool.line.shape
    gains = np.empty(size, dtype=np.float32)
    pull = np.empty((2, dimensions), dtype=np.float32)
    slots = np.empty(references, dtype=np.int32)
    best, best_gain = slots.copy(), -np.inf
    for start in range(_STARTS):
        slots[:] = PAD
        slots[0] = int((start + rng.random()) / _STARTS * size)
        for slot in range(1, references):
            _refill(pool, slots, slot, gains, pull)
        gain = _refill(pool, slots, 0, gains, pull)
        if start == 0 or gain > best_gain:
            best[:], best_gain = slots, gain
    for slot in range(1, references):
        _refill(pool, best, slot, gains, pull)
    return best


@_compiled
def _refill(pool: _Pool, slots: NDArray[np.int32], slot: int, gains: Floats, pull: Floats) -> float:
    """Put in `slot` the reference that best completes the others, and return the trial's gain.

    That is the gain from the first choice: with choice probabilities p, each reference earns
    p(1 - p) of its value, and the query the variance under p of the lines, measured by its payoff.
    """
    _, similar, line, query_payoff_line, reference_value, total_value = pool
    dimensions, size = line.shape
    slots[slot] = PAD
    total = earned = overlap = np.float32(0)
    pull[:] = 0
    for held in slots:
        if held != PAD:
            total += similar[held]
            earned += similar[held] * total_value[held]
            overlap += similar[held] ** 2 * reference_value[held]
            for axis in range(dimensions):
                pull[0, axis] += similar[held] * line[axis, held]
                pull[1, axis] += similar[held] * query_payoff_line[axis, held]
    gains[:] = 0
    for axis in range(dimensions):
        overlap += pull[0, axis] * pull[1, axis]
        twice = np.float32(2) * pull[1, axis]
        for column in range(size):
            gains[column] += twice * line[axis, column]
    for column in range(size):
        own = similar[column] * total_value[column]
        share = np.float32(1) / (total + similar[column] + TINY)
        lost = (overlap + similar[column] * (own + gains[column])) * share
        gains[column] = (earned + own - lost) * share
    for held in slots:
        if held != PAD:
            gains[held] = -np.inf
    slots[slot] = _highest(gains)
    return float(gains[slots[slot]])


@_compiled
def _learn(beliefs: Beliefs, stimulus: int, line: Floats, scratch: Floats) -> float:
    """Add line x line to a stimulus's precision (Sherman-Morrison), and return its need."""
    _, _, covariance, payoff = beliefs
    dimensions = len(line)
    spread, value = np.float32(1), np.float32(0)
    for row in range(dimensions):
        moved = paid = np.float32(0)
        for axis in range(dimensions):
            moved += covariance[stimulus, row, axis] * line[axis]
            paid += payoff[stimulus, row, axis] * line[axis]
        scratch[0, row], scratch[1, row] = moved, paid
        spread += moved * line[row]
        value += paid * line[row]
    for row in range(dimensions):
        scratch[1, row] -= value / (spread + spread) * scratch[0, row]
    need = 0.0
    for row in range(dimensions):
        moved, paid = scratch[0, row] / spread, scratch[1, row] / spread
        for axis in range(dimensions):
            covariance[stimulus, row, axis] -= moved * scratch[0, axis]
            payoff[stimulus, row, axis] -= moved * scratch[1, axis] + paid * scratch[0, axis]
        need += payoff[stimulus, row, row]
    return need
