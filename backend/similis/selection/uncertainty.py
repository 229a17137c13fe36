"""Each stimulus's uncertainty in every direction, and how much each direction matters.

A judgment is linearised about the posterior mean. It measures a reference along its line to the
query, and the query along the differences between those lines.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from similis.array_types import Floats
from similis.embedding.definition.spaces import BETA
from similis.embedding.inference.arithmetic import (
    choice_probability,
    compiled,
    fast_exp,
    similarity,
)
from similis.judgments.arrays import MAX_REFERENCES, PAD

TINY = np.float32(1e-12)

_NOISE_ROWS = 4099
_JITTER = 0.7


class Positions(NamedTuple):
    """One member's posterior.

    Attributes
    ----------
    mean, sd
        (n, d).
    variance
        (n,), summed over dimensions. It lengthens the distance between uncertain stimuli.
    noise
        (rows, d) standard normals, scaled down, that jitter the lines by their uncertainty. So a
        trial teaches something of directions in which the means do not yet differ.
    """

    mean: Floats
    sd: Floats
    variance: Floats
    noise: Floats


def positions_of(mean: Floats, sd: Floats, rng: np.random.Generator) -> Positions:
    """Complete a member's `mean` and `sd`. An sd of 0 is raised, to keep precisions finite."""
    sd = np.maximum(sd, np.float32(1e-3))
    noise = _JITTER * rng.standard_normal((_NOISE_ROWS, mean.shape[1]), dtype=np.float32)
    return Positions(mean, sd, np.square(sd).sum(axis=1), noise)


@compiled
def linearise(
    positions: Positions,
    trial: int,
    query: int | np.intp,
    references: NDArray[np.int32],
    choose: int,
    lines: Floats,
    work: Floats,
) -> int:
    """Write a trial's Fisher information as outer products of `lines`; return its reference count.

    Reference r gains lines[0, r] and the query every lines[1, r]. `lines` is (2, 8, d) and `work`
    (4, 8). The number `trial` picks the noise.
    """
    mean, sd, variance, noise = positions
    dimensions = mean.shape[1]
    similar, on_offer, taken, information = 0, 1, 2, 3
    first_row = trial * (MAX_REFERENCES + 1) % (len(noise) - MAX_REFERENCES)
    shown = 0
    while shown < len(references) and references[shown] != PAD:
        other = references[shown]
        square = variance[query] + variance[other]
        for axis in range(dimensions):
            square += (mean[query, axis] - mean[other, axis]) ** 2
        length = np.sqrt(square)
        for axis in range(dimensions):
            here = mean[query, axis] + sd[query, axis] * noise[first_row, axis]
            there = mean[other, axis] + sd[other, axis] * noise[first_row + 1 + shown, axis]
            lines[0, shown, axis] = (here - there) * np.float32(BETA) / length
        work[similar, shown] = similarity(length)
        work[on_offer, shown], work[information, shown] = 1, 0
        shown += 1
    # Each stage treats the rivals as on offer with their probability of not yet being chosen.
    for stage in range(min(choose, shown - 1)):
        for slot in range(shown):
            rivals = rival_count = TINY * TINY * TINY
            for rival in range(shown):
                present = work[on_offer, rival] * np.float32(rival != slot)
                rivals += present * work[similar, rival]
                rival_count += present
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


@compiled
def fisher_information(
    positions: Positions,
    queries: NDArray[np.int32],
    references: NDArray[np.int32],
    weight: Floats,
    choose: int,
) -> Floats:
    """(n, dimensions, dimensions): what the trials tell of each stimulus, the others held fixed."""
    n_stimuli, dimensions = positions.mean.shape
    total = np.zeros((n_stimuli, dimensions, dimensions), dtype=np.float32)
    lines = np.empty((2, MAX_REFERENCES, dimensions), dtype=np.float32)
    work = np.empty((4, MAX_REFERENCES), dtype=np.float32)
    for trial in range(len(queries)):
        query = np.intp(queries[trial])
        for slot in range(
            linearise(positions, trial, query, references[trial], choose, lines, work)
        ):
            for role in range(2):
                stimulus = query if role else references[trial, slot]
                add_outer(total[stimulus], lines[role, slot], weight[trial])
    return total


@compiled
def add_outer(matrix: Floats, line: Floats, weight: np.float32) -> None:
    """Add `weight` x the outer product of `line` with itself."""
    for row in range(len(line)):
        scaled = weight * line[row]
        for column in range(len(line)):
            matrix[row, column] += scaled * line[column]


def similarity_leverage(positions: Positions, partners: Positions) -> Floats:
    """(n, d, d): how much each displacement of a stimulus matters, with a mean trace of 1.

    That is the squared error that it causes in its similarities to `partners`. A similarity changes
    fastest at a usual distance, where most random pairs lie: its slope is about a normal density.
    """
    gaps = partners.mean - np.roll(partners.mean, 1, axis=0)
    lengths = np.sqrt(np.square(gaps).sum(axis=1) + 2 * partners.variance)
    usual, breadth = lengths.mean(), lengths.var() + np.float32((np.pi / BETA) ** 2 / 3)
    axes = np.ascontiguousarray(partners.mean.T)
    leverage = _leverage(
        positions.mean, positions.variance, axes, partners.variance, usual, breadth
    )
    return np.asarray(leverage / (np.trace(leverage, axis1=1, axis2=2).mean() + TINY))


@compiled
def _leverage(
    mean: Floats,
    variance: Floats,
    partners: Floats,
    partner_variance: Floats,
    usual: np.float32,
    breadth: np.float32,
) -> Floats:
    n_stimuli, dimensions = mean.shape
    count = partners.shape[1]
    leverage = np.zeros((n_stimuli, dimensions, dimensions), dtype=np.float32)
    gaps = np.empty((dimensions, count), dtype=np.float32)
    weight = np.empty(count, dtype=np.float32)
    for stimulus in range(n_stimuli):
        weight[:] = 0
        for axis in range(dimensions):
            here = mean[stimulus, axis]
            for partner in range(count):
                gaps[axis, partner] = here - partners[axis, partner]
                weight[partner] += gaps[axis, partner] ** 2
        own, undirected = variance[stimulus], np.float32(0)
        for partner in range(count):
            # A stimulus that meets itself among the partners is at distance 0.
            is_other = np.float32(weight[partner] > 0)
            doubt = own + partner_variance[partner]
            square = weight[partner] + doubt
            weight[partner] = (
                is_other * fast_exp(-((np.sqrt(square) - usual) ** 2) / breadth) / square
            )
            undirected += weight[partner] * doubt
        for row in range(dimensions):
            for column in range(row + 1):
                total = np.float32(0)
                for partner in range(count):
                    total += weight[partner] * gaps[row, partner] * gaps[column, partner]
                leverage[stimulus, row, column] = leverage[stimulus, column, row] = total
            leverage[stimulus, row, row] += undirected / dimensions
    return leverage
