"""What an odd-one-out trial tells of its three stimuli, and the search for the best ones."""

import numpy as np
from numpy.typing import NDArray

from similis.array_types import Floats
from similis.embedding.definition.rules import OFFERS
from similis.embedding.definition.spaces import BETA
from similis.embedding.inference.arithmetic import choice_probability, compiled, similarity
from similis.judgments.arrays import ODD_ONE_OUT
from similis.selection.uncertainty import Positions, add_outer

CANDIDATES = 48

_PAIRS = np.array(OFFERS[ODD_ONE_OUT])


@compiled
def linearise_triad(
    positions: Positions, trial: int, items: NDArray[np.int32], lines: Floats
) -> None:
    """Write each item's Fisher information as the outer products of its three `lines` (3, 3, d).

    The number `trial` picks the noise.
    """
    mean, sd, variance, noise = positions
    first_row, dimensions = trial * 3 % (len(noise) - 2), mean.shape[1]
    chance = np.empty(3, dtype=np.float32)
    lines[:] = 0
    for option in range(3):
        here, there = _PAIRS[option, 0], _PAIRS[option, 1]
        one, other = items[here], items[there]
        square = variance[one] + variance[other]
        for axis in range(dimensions):
            square += (mean[one, axis] - mean[other, axis]) ** 2
        chance[option] = similarity(np.sqrt(square))
        for axis in range(dimensions):
            gap = mean[one, axis] + sd[one, axis] * noise[first_row + here, axis]
            gap -= mean[other, axis] + sd[other, axis] * noise[first_row + there, axis]
            lines[here, option, axis] = np.float32(BETA) * gap / np.sqrt(square)
            lines[there, option, axis] = -lines[here, option, axis]
    total = chance[0] + chance[1] + chance[2]
    for option in range(3):
        chance[option] = choice_probability(chance[option], total)
    for item in range(3):
        for axis in range(dimensions):
            centre = np.float32(0)
            for option in range(3):
                centre += chance[option] * lines[item, option, axis]
            for option in range(3):
                lines[item, option, axis] = np.sqrt(chance[option]) * (
                    lines[item, option, axis] - centre
                )


@compiled
def triad_information(positions: Positions, items: NDArray[np.int32], weight: Floats) -> Floats:
    """(n, d, d): what the trials `items` (T, 3) tell of each stimulus, the others held fixed."""
    n_stimuli, dimensions = positions.mean.shape
    total = np.zeros((n_stimuli, dimensions, dimensions), dtype=np.float32)
    lines = np.empty((3, 3, dimensions), dtype=np.float32)
    for trial in range(len(items)):
        linearise_triad(positions, trial, items[trial], lines)
        for item in range(3):
            for option in range(3):
                add_outer(total[items[trial, item]], lines[item, option], weight[trial])
    return total


@compiled
def best_triad(
    positions: Positions,
    payoff: Floats,
    trial: int,
    pool: NDArray[np.int32],
    uniform: Floats,
    items: NDArray[np.int32],
    lines: Floats,
) -> None:
    """Complete `items`, whose first is given, with the best of random pairs from `pool`."""
    tried, best = items.copy(), np.float32(-1)
    for candidate in range(len(uniform) // 2):
        place = int(np.float64(uniform[2 * candidate]) * len(pool))
        step = 1 + int(np.float64(uniform[2 * candidate + 1]) * (len(pool) - 1))
        tried[1], tried[2] = pool[place], pool[(place + step) % len(pool)]
        linearise_triad(positions, trial, tried, lines)
        gain = np.float32(0)
        for item in range(3):
            for option in range(3):
                line = lines[item, option]
                for row in range(len(line)):
                    for axis in range(len(line)):
                        gain += line[row] * payoff[tried[item], row, axis] * line[axis]
        if gain > best:
            best, items[1], items[2] = gain, tried[1], tried[2]
