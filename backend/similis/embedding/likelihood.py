"""The weighted log-likelihood of ranked choices and its gradient, in one compiled pass."""

from functools import reduce
from operator import iadd

import numpy as np
from numba import njit
from numpy.typing import NDArray

from similis.embedding.blocks import BLOCK, Blocks
from similis.embedding.choice import BETA, FAST_MATH, choice_probability, similarity
from similis.embedding.quads import QUAD, gap_product, push_apart, to_quads
from similis.embedding.threads import thread_map
from similis.judgments.arrays import MAX_REFERENCES

Floats = NDArray[np.float32]

# A catch trial puts a reference at distance 0, where the distance has no gradient.
_SMALLEST_SQUARE = np.float32(1e-12)
_BLOCKS_A_SHARE = 96
_MOST_SHARES = 8

_compiled = njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")


def log_likelihood(
    points: Floats, sensitivity: Floats, blocks: Blocks
) -> tuple[float, Floats, Floats]:
    """The sum of weight x log P, and its gradients for `points` and for log `sensitivity`.

    `points` is (n, d), and `sensitivity` has an entry for each session number in `blocks`.
    """
    padded = to_quads(points)

    def run(share: Blocks) -> tuple[float, Floats, Floats]:
        forces, slopes = np.zeros_like(padded), np.zeros_like(sensitivity)
        return _add_gradients(padded, sensitivity, *share, forces, slopes), forces, slopes

    totals, forces, slopes = zip(*thread_map(run, _shares(blocks, len(points))), strict=True)
    return sum(totals), reduce(iadd, forces)[:, : points.shape[1]], reduce(iadd, slopes)


def information_product(
    points: Floats, sensitivity: Floats, blocks: Blocks, vector: Floats
) -> Floats:
    """The Fisher information of all coordinates at `points`, times `vector` (n, d)."""
    padded, direction = to_quads(points), to_quads(vector)

    def run(share: Blocks) -> Floats:
        product = np.zeros_like(padded)
        _add_information(padded, sensitivity, *share, direction, product)
        return product

    total: Floats = reduce(iadd, thread_map(run, _shares(blocks, len(points))))
    return total[:, : points.shape[1]]


def _shares(blocks: Blocks, stimuli: int) -> list[Blocks]:
    """Split the work by its size alone, so that sums do not depend on the number of threads."""
    count = len(blocks.items)
    affordable = min(count // _BLOCKS_A_SHARE, count * BLOCK // stimuli, _MOST_SHARES)
    shares = 1 << (max(affordable, 1).bit_length() - 1)
    return [blocks.part(index, shares) for index in range(shares)]


@_compiled
def add_probabilities(
    points: Floats, items: NDArray[np.int32], shape: NDArray[np.int32], totals: NDArray[np.float64]
) -> None:
    """Add each judgment's probability at `points` (in quads) to `totals` (blocks, 64)."""
    distances, similarities, remaining = _table(), _table(), _table()
    sensitivity = np.ones(BLOCK, dtype=np.float32)
    probability = np.empty(BLOCK)
    for block in range(len(items)):
        shown, ranked = int(shape[block, 0]), int(shape[block, 1])
        _measure(points, items[block], shown, distances)
        _choose(distances, sensitivity, shown, ranked, similarities, remaining, probability)
        totals[block] += probability


@_compiled
def _table() -> Floats:
    return np.empty((MAX_REFERENCES, BLOCK), dtype=np.float32)


@_compiled
def _measure(points: Floats, items: NDArray[np.int32], shown: int, distances: Floats) -> None:
    """Fill `distances` (8, 64) from each query of a block to its references."""
    # A loop of constant length would be unrolled instead of vectorised.
    lanes = distances.shape[1]
    width, flat = points.shape[1], points.reshape(-1)
    for place in range(shown):
        for trial in range(lanes):
            distances[place, trial] = _SMALLEST_SQUARE
        for axis in range(0, width, QUAD):
            for trial in range(lanes):
                query, reference = items[0, trial] * width, items[place + 1, trial] * width
                distances[place, trial] += gap_product(flat, flat, query + axis, reference + axis)  # type: ignore[call-arg]
        for trial in range(lanes):
            distances[place, trial] = np.sqrt(distances[place, trial])


@_compiled
def _choose(
    distances: Floats,
    sensitivity: Floats,
    shown: int,
    ranked: int,
    similarities: Floats,
    remaining: Floats,
    probability: NDArray[np.float64],
) -> None:
    """Fill in a block's similarities, their sums from each place on, and its probabilities."""
    lanes = distances.shape[1]
    # Only ratios matter, so distances count from the nearest: far queries then cannot underflow.
    nearest = remaining[0]
    for trial in range(lanes):
        nearest[trial] = distances[0, trial]
        probability[trial] = 1.0
    for place in range(1, shown):
        for trial in range(lanes):
            nearest[trial] = min(nearest[trial], distances[place, trial])
    for place in range(shown):
        for trial in range(lanes):
            beyond = distances[place, trial] - nearest[trial]
            similarities[place, trial] = similarity(sensitivity[trial] * beyond)
    for trial in range(lanes):
        remaining[shown - 1, trial] = similarities[shown - 1, trial]
    for place in range(shown - 2, -1, -1):
        here, after = remaining[place], remaining[place + 1]
        for trial in range(lanes):
            here[trial] = after[trial] + similarities[place, trial]
    for place in range(ranked):
        for trial in range(lanes):
            probability[trial] *= choice_probability(
                similarities[place, trial], remaining[place, trial]
            )


@_compiled
def _add_gradients(
    points: Floats,
    sensitivities: Floats,
    items: NDArray[np.int32],
    shape: NDArray[np.int32],
    weight: Floats,
    session: NDArray[np.int32],
    forces: Floats,
    slopes: Floats,
) -> float:
    """Add the gradients to `forces` and `slopes`, and return the log-likelihood."""
    distances, similarities, remaining = _table(), _table(), _table()
    rows = _table()
    sensitivity, exposure, slope, push = rows[0], rows[1], rows[2], rows[3]
    probability = np.empty(BLOCK)
    total, lanes = 0.0, items.shape[2]
    for block in range(len(items)):
        shown, ranked = int(shape[block, 0]), int(shape[block, 1])
        for trial in range(lanes):
            sensitivity[trial] = sensitivities[session[block, trial]]
            exposure[trial] = slope[trial] = 0
        _measure(points, items[block], shown, distances)
        _choose(distances, sensitivity, shown, ranked, similarities, remaining, probability)
        for place in range(shown):
            # d log P / d log similarity is 1 if chosen, less the chances it had of being chosen.
            chosen = np.float32(place < ranked)
            if place < ranked:
                for trial in range(lanes):
                    exposure[trial] += np.float32(1) / remaining[place, trial]
            for trial in range(lanes):
                surprise = chosen - similarities[place, trial] * exposure[trial]
                pull = np.float32(-BETA) * sensitivity[trial] * weight[block, trial] * surprise
                slope[trial] += pull * distances[place, trial]
                push[trial] = pull / distances[place, trial]
            _push(points, items[block], place, push, forces)
        for trial in range(lanes):
            total += weight[block, trial] * np.log(probability[trial])
            slopes[session[block, trial]] += slope[trial]
    return total


@_compiled
def _push(
    points: Floats, items: NDArray[np.int32], place: int, sizes: Floats, forces: Floats
) -> None:
    """Add forces along the lines from a block's queries to their references at `place`."""
    width, flat, flat_forces = points.shape[1], points.reshape(-1), forces.reshape(-1)
    for axis in range(0, width, QUAD):
        for trial in range(items.shape[1]):
            query, reference = items[0, trial] * width, items[place + 1, trial] * width
            push_apart(flat_forces, flat, query + axis, reference + axis, sizes[trial])  # type: ignore[call-arg]


@_compiled
def _add_information(
    points: Floats,
    sensitivities: Floats,
    items: NDArray[np.int32],
    shape: NDArray[np.int32],
    weight: Floats,
    session: NDArray[np.int32],
    vector: Floats,
    product: Floats,
) -> None:
    """Each choice's information is the covariance, under its probabilities, of the change in log
    similarity."""
    width, flat, flat_vector = points.shape[1], points.reshape(-1), vector.reshape(-1)
    distances, similarities, remaining = _table(), _table(), _table()
    stretch, response, rows = _table(), _table(), _table()
    sensitivity, average, push = rows[0], rows[1], rows[2]
    probability, lanes = np.empty(BLOCK), items.shape[2]
    for block in range(len(items)):
        shown, ranked = int(shape[block, 0]), int(shape[block, 1])
        for trial in range(lanes):
            sensitivity[trial] = sensitivities[session[block, trial]]
        _measure(points, items[block], shown, distances)
        _choose(distances, sensitivity, shown, ranked, similarities, remaining, probability)
        for place in range(shown):
            for trial in range(lanes):
                stretch[place, trial] = response[place, trial] = 0
            for axis in range(0, width, QUAD):
                for trial in range(lanes):
                    query = items[block, 0, trial] * width + axis
                    reference = items[block, place + 1, trial] * width + axis
                    stretch[place, trial] += gap_product(flat, flat_vector, query, reference)  # type: ignore[call-arg]
            for trial in range(lanes):
                stretch[place, trial] /= distances[place, trial]
        for stage in range(ranked):
            for trial in range(lanes):
                average[trial] = 0
            for place in range(stage, shown):
                for trial in range(lanes):
                    chance = choice_probability(similarities[place, trial], remaining[stage, trial])
                    average[trial] += chance * stretch[place, trial]
            for place in range(stage, shown):
                for trial in range(lanes):
                    chance = choice_probability(similarities[place, trial], remaining[stage, trial])
                    response[place, trial] += chance * (stretch[place, trial] - average[trial])
        for place in range(shown):
            for trial in range(lanes):
                steepness = np.float32(BETA) * sensitivity[trial]
                size = steepness * steepness * weight[block, trial] * response[place, trial]
                push[trial] = size / distances[place, trial]
            _push(points, items[block], place, push, product)
