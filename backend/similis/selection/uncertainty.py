"""Each stimulus's uncertainty in every direction, and how much each direction matters.

A judgment is linearised about the posterior mean. It measures a reference along its line to the
query, and the query along the differences between those lines.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from similis.embedding.choice import BETA, FAST_MATH, choice_probability, similarity
from similis.judgments.arrays import MAX_REFERENCES, PAD

Floats = NDArray[np.float32]

TINY = np.float32(1e-12)


@njit(cache=True, fastmath=FAST_MATH, error_model="numpy")
def linearise(
    mean: Floats,
    variance: Floats,
    query: int,
    references: NDArray[np.int32],
    choose: int,
    lines: Floats,
    work: Floats,
) -> int:
    """Write a trial's Fisher information as outer products of `lines`; return its reference count.

    Reference r gains lines[0, r] and the query every lines[1, r]. `lines` is (2, 8, dimensions) and
    `work` (4, 8). `variance` (n,) is summed over dimensions: it lengthens the distance between
    uncertain stimuli, and so shortens the lines whose direction is in doubt.
    """
    dimensions = mean.shape[1]
    similar, on_offer, taken, information = 0, 1, 2, 3
    shown = 0
    while shown < len(references) and references[shown] != PAD:
        other = references[shown]
        square = variance[query] + variance[other] + TINY
        for axis in range(dimensions):
            lines[0, shown, axis] = mean[query, axis] - mean[other, axis]
            square += lines[0, shown, axis] ** 2
        length = np.sqrt(square)
        for axis in range(dimensions):
            lines[0, shown, axis] *= np.float32(BETA) / length
        work[similar, shown] = similarity(length)
        work[on_offer, shown], work[information, shown] = 1, 0
        shown += 1
    # Each stage treats the rivals as on offer with their probability of not yet being chosen.
    for stage in range(min(choose, shown - 1)):
        for slot in range(shown):
            rivals = rival_count = TINY * TINY * TINY
            for rival in range(shown):
                there = work[on_offer, rival] * np.float32(rival != slot)
                rivals += there * work[similar, rival]
                rival_count += there
            rivals *= np.float32(shown - 1 - stage) / rival_count
            work[taken, slot] = choice_probability(
                work[similar, slot], work[similar, slot] + rivals
            )
        for slot in range(shown):
            left = work[on_offer, slot] * (np.float32(1) - work[taken, slot])
            work[information, slot] += left * work[taken, slot]
            work[on_offer, slot] = left
    total = TINY
    for slot in range(shown):
        total += work[information, slot]
        work[taken, slot] = np.sqrt(work[information, slot])
    unbias = np.sqrt(np.float32(shown) / np.float32(shown - 1))
    for axis in range(dimensions):
        centre = np.float32(0)
        for slot in range(shown):
            centre += work[information, slot] * lines[0, slot, axis]
        centre /= total
        for slot in range(shown):
            lines[1, slot, axis] = unbias * work[taken, slot] * (lines[0, slot, axis] - centre)
            lines[0, slot, axis] *= work[taken, slot]
    return shown


@njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")
def fisher_information(
    mean: Floats,
    variance: Floats,
    queries: NDArray[np.int32],
    references: NDArray[np.int32],
    weight: Floats,
    choose: int,
) -> Floats:
    """(n, dimensions, dimensions): what the trials tell of each stimulus, the others held fixed."""
    n_stimuli, dimensions = mean.shape
    total = np.zeros((n_stimuli, dimensions, dimensions), dtype=np.float32)
    lines = np.empty((2, MAX_REFERENCES, dimensions), dtype=np.float32)
    work = np.empty((4, MAX_REFERENCES), dtype=np.float32)
    for trial, query in enumerate(queries):
        for slot in range(linearise(mean, variance, query, references[trial], choose, lines, work)):
            for role, stimulus in enumerate((references[trial, slot], query)):
                for row in range(dimensions):
                    scaled = weight[trial] * lines[role, slot, row]
                    for column in range(dimensions):
                        total[stimulus, row, column] += scaled * lines[role, slot, column]
    return total


@njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")
def similarity_leverage(
    mean: Floats, variance: Floats, partners: Floats, partner_variance: Floats, power: float
) -> Floats:
    """(n, dimensions, dimensions): the squared error in similarities that a displacement causes.

    That is the mean over `partners` (dimensions, P) of similarity squared, along the line to each.
    """
    n_stimuli, dimensions = mean.shape
    count = partners.shape[1]
    leverage = np.zeros((n_stimuli, dimensions, dimensions), dtype=np.float32)
    gaps = np.empty((dimensions, count), dtype=np.float32)
    apart = np.empty(count, dtype=np.float32)
    weight = np.empty(count, dtype=np.float32)
    for stimulus in range(n_stimuli):
        apart[:] = 0
        for axis in range(dimensions):
            for partner in range(count):
                gaps[axis, partner] = mean[stimulus, axis] - partners[axis, partner]
                apart[partner] += gaps[axis, partner] ** 2
        undirected = np.float32(0)
        for partner in range(count):
            doubt = variance[stimulus] + partner_variance[partner]
            square = apart[partner] + doubt + TINY
            # A stimulus that meets itself among the partners is at distance 0.
            weight[partner] = (
                similarity(np.float32(power) * np.sqrt(square))
                * np.float32(apart[partner] > 0)
                / square
            )
            undirected += weight[partner] * doubt
        for row in range(dimensions):
            for column in range(row + 1):
                total = np.float32(0)
                for partner in range(count):
                    total += weight[partner] * gaps[row, partner] * gaps[column, partner]
                leverage[stimulus, row, column] = leverage[stimulus, column, row] = total / count
            leverage[stimulus, row, row] += undirected / (dimensions * count)
    return leverage
