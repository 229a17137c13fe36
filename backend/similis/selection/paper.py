"""The selection rule of Roads & Love (2021, section 4.3).

Queries are drawn by entropy corrected for use. Each gets the three most informative of many
candidates drawn from its neighbours. A quarter of the trials are for confirmation instead.
"""

import numpy as np
from numpy.typing import NDArray

from similis.embedding.inference.arithmetic import FAST_MATH, similarity
from similis.embedding.model import Model
from similis.judgments.arrays import Trials
from similis.kernels import kernel
from similis.selection.information_gain import information_gain, similarity_draws
from similis.selection.sizes import candidate_count, neighbour_count

DRAWS = 96
"""Posterior draws behind each information gain, shared out among the members."""

KEPT = 3
_RESCORED = 12
_TICKETS = 2**31


def draw_queries(
    model: Model, asked: NDArray[np.int32], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draw queries without replacement, starting again whenever every stimulus has had a turn.

    Differential entropy is usually negative here, so the priority is its exponential for one
    dimension, the geometric mean of the sds, over one plus the number of uses in `asked`.
    """
    n_stimuli = len(model.stimuli)
    spread = np.exp(np.log(np.maximum(model.sd, 1e-6)).mean(axis=(0, 2), dtype=np.float64))
    priority = spread / (1 + np.bincount(asked, minlength=n_stimuli))
    waits = rng.exponential(size=(-(-count // n_stimuli), n_stimuli)) / priority
    return np.argsort(waits, axis=1).ravel()[:count]


class Neighbourhoods:
    """Builds the trials of one query after another, from one table of posterior noise."""

    def __init__(self, model: Model, references: int, choose: int, rng: np.random.Generator):
        self._model, self._references, self._choose, self._rng = model, references, choose, rng
        self._n_stimuli = len(model.stimuli)
        self._size = neighbour_count(self._n_stimuli, references)
        self._shortlist = min(self._n_stimuli - 1, 2 * self._size)
        self._axes = np.ascontiguousarray(model.mean.transpose(0, 2, 1))
        self._variance = np.square(model.sd).sum(axis=2)
        shape = (model.members, model.dimensions, -(-DRAWS // model.members))
        self._noise = rng.standard_normal((self._shortlist + 1, *shape), dtype=np.float32)

    def active(self, query: int) -> Trials:
        """The `KEPT` candidates with the highest ensemble-mean information gain."""
        neighbours, draws = self._neighbours(query)
        uniform = self._rng.random((candidate_count(self._n_stimuli), self._references))
        candidates = draw_candidates(draws.mean(axis=(1, 2)), uniform)
        # Longer rankings have up to 40,320 outcomes, so their first two choices screen them.
        gain = information_gain(draws, candidates, min(self._choose, 2))
        # Equal gains mark a candidate drawn twice, which is common in a small study.
        best = candidates[np.unique(-gain, return_index=True)[1][:_RESCORED]]
        if self._choose > 2:
            best = best[np.argsort(-information_gain(draws, best, self._choose))]
        return Trials(np.full(KEPT, query), neighbours[best[np.arange(KEPT) % len(best)]])

    def confirmation(self, query: int) -> Trials:
        """A quarter of the references from the neighbours, and the rest from outside them."""
        neighbours, _ = self._neighbours(query)
        is_outside = np.ones(self._n_stimuli, dtype=bool)
        is_outside[neighbours] = is_outside[query] = False
        outside = np.flatnonzero(is_outside)
        far = min(len(outside), self._references - max(1, self._references // 4))
        shown = np.concatenate(
            [
                self._rng.choice(neighbours, self._references - far, replace=False),
                self._rng.choice(outside, far, replace=False),
            ]
        )
        return Trials(np.full(1, query), shown[None])

    def _neighbours(self, query: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The stimuli of highest expected similarity, and their similarities under each draw."""
        rough = _rough_similarity(self._axes, self._variance, query)
        shortlist = np.argpartition(rough, -self._shortlist)[-self._shortlist :]
        draws = similarity_draws(self._model.mean, self._model.sd, query, shortlist, self._noise)
        nearest = np.argsort(-draws.mean(axis=(1, 2)))[: self._size]
        return shortlist[nearest].astype(np.int32), draws[nearest]


@kernel(nogil=True, fastmath=FAST_MATH, error_model="numpy")
def _rough_similarity(
    axes: NDArray[np.float32], variance: NDArray[np.float32], query: int
) -> NDArray[np.float32]:
    """Similarity to `query` at the root-mean-square distance, summed over the members."""
    members, dimensions, n_stimuli = axes.shape
    total = np.zeros(n_stimuli, dtype=np.float32)
    for member in range(members):
        squares = variance[member] + variance[member, query]
        for axis in range(dimensions):
            here = axes[member, axis, query]
            for other in range(n_stimuli):
                squares[other] += (axes[member, axis, other] - here) ** 2
        for other in range(n_stimuli):
            total[other] += similarity(np.sqrt(squares[other]))
    total[query] = -1
    return total


@kernel(nogil=True, error_model="numpy")
def draw_candidates(
    weights: NDArray[np.float32], uniform: NDArray[np.float64]
) -> NDArray[np.int32]:
    """Sorted rows of indexes, drawn one by one without replacement in proportion to `weights`.

    `uniform` has a number in [0, 1) for each index to draw. Each index holds a run of lottery
    tickets, and a draw steps over the runs already taken: whole numbers keep that exact.
    """
    tickets = (weights.astype(np.float64) / weights.sum() * _TICKETS).astype(np.int64) + 1
    ends = np.cumsum(tickets)
    # The holder of every 2**19th ticket, from which the holder of any other is a step or two away.
    guide = np.searchsorted(ends, np.arange(0, ends[-1], 2**19), side="right")
    drawn = np.empty(uniform.shape, dtype=np.int32)
    left = np.full(len(uniform), ends[-1])
    for slot in range(uniform.shape[1]):
        for row in range(len(uniform)):
            ticket = int(uniform[row, slot] * left[row])
            for earlier in range(slot):
                taken = np.uint32(drawn[row, earlier])
                ticket += tickets[taken] * (ticket >= ends[taken] - tickets[taken])
            holder = guide[ticket >> 19]
            while ticket >= ends[holder]:
                holder += 1
            left[row] -= tickets[holder]
            for earlier in range(slot):
                other = drawn[row, earlier]
                drawn[row, earlier], holder = min(other, holder), max(other, holder)
            drawn[row, slot] = holder
    return drawn
