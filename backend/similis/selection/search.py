"""Greedy search for the batch of trials that most reduces a weighted sum of variances.

With covariance C and weight W, a stimulus contributes tr(WC) to the error, and information along a
line u lowers that by about u'Gu, where G = CWC is its `payoff`. The neediest stimulus becomes the
query, its references are searched for, and C and G are updated as if the answer were in.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from similis.array_types import Floats
from similis.embedding.inference.arithmetic import compiled, distance
from similis.judgments.arrays import MAX_REFERENCES, ODD_ONE_OUT
from similis.selection.references import FAR, STARTS, appraise, best_references, gather, highest
from similis.selection.triads import CANDIDATES, best_triad, linearise_triad
from similis.selection.uncertainty import Positions, linearise

_TRIALS_A_CALL = 4096


class Sampling(NamedTuple):
    """Where `tries` (T,) is not 0, a trial is not searched for: each of its references is the
    nearest of that many random stimuli, with `handicap` (n,) added to their squared distances."""

    tries: NDArray[np.intp]
    handicap: Floats


def search_trials(
    positions: Positions,
    covariance: Floats,
    weight: Floats,
    fallback: NDArray[np.int32],
    sampling: Sampling,
    choose: int,
    rule: int,
    rng: np.random.Generator,
) -> NDArray[np.int32]:
    """(T, 1 + references) stimuli, the query first. `covariance` and `weight` are (n, d, d).

    `fallback` holds T random trials in that layout.
    """
    covariance, shown = covariance.copy(), fallback.copy()
    payoff = covariance @ weight @ covariance
    payoff /= payoff.max()
    need = np.trace(payoff, axis1=1, axis2=2)
    axes, reach = np.ascontiguousarray(positions.mean.T), np.zeros_like(need)
    for start in range(0, len(shown), _TRIALS_A_CALL):
        rows = slice(start, start + _TRIALS_A_CALL)
        uniform = rng.random((len(shown[rows]), STARTS + FAR + 2 * CANDIDATES), dtype=np.float32)
        _search(
            positions,
            axes,
            reach,
            covariance,
            payoff,
            need,
            shown[rows],
            sampling._replace(tries=sampling.tries[rows]),
            choose,
            rule,
            uniform,
        )
    return shown


@compiled
def _search(
    positions: Positions,
    axes: Floats,
    reach: Floats,
    covariance: Floats,
    payoff: Floats,
    need: Floats,
    shown: NDArray[np.int32],
    sampling: Sampling,
    choose: int,
    rule: int,
    uniform: Floats,
) -> None:
    references = shown.shape[1] - 1
    lines = np.empty((2, MAX_REFERENCES, len(axes)), dtype=np.float32)
    work = np.empty((4, MAX_REFERENCES), dtype=np.float32)
    scratch = np.empty((2, len(axes)), dtype=np.float32)
    triad = np.empty((3, 3, len(axes)), dtype=np.float32)
    # Need is shared among a query's turns, or a stimulus that no trial helps would take them all.
    turns, priority = np.ones_like(need), np.empty_like(need)
    for trial in range(len(shown)):
        for stimulus in range(len(need)):
            priority[stimulus] = need[stimulus] / turns[stimulus]
        query, chosen = highest(priority), shown[trial, 1:]
        turns[query] += 1
        tries = sampling.tries[trial]
        if tries:
            for slot in range(references):
                if chosen[slot] == query:
                    chosen[slot] = shown[trial, 0]
            offers = uniform[trial, : (tries - 1) * references]
            _draw_nearer(positions.mean, sampling.handicap, query, chosen, offers)
        shown[trial, 0] = query
        if not tries:
            starts, far, pairs = (
                uniform[trial, :STARTS],
                uniform[trial, STARTS : STARTS + FAR],
                uniform[trial, STARTS + FAR :],
            )
            stimuli = gather(axes, positions.variance, reach, query, far)
            if rule == ODD_ONE_OUT:
                best_triad(positions, payoff, trial, stimuli, pairs, shown[trial], triad)
            else:
                pool = appraise(positions, payoff, query, stimuli)
                for slot, place in enumerate(best_references(pool, references, starts)):
                    chosen[slot] = stimuli[place]
        if rule == ODD_ONE_OUT:
            linearise_triad(positions, trial, shown[trial], triad)
            for item, stimulus in enumerate(shown[trial]):
                for option in range(3):
                    need[stimulus] = _learn(
                        covariance, payoff, stimulus, triad[item, option], scratch
                    )
            continue
        linearise(positions, trial, query, chosen, choose, lines, work)
        for slot in range(references):
            for role in range(2):
                stimulus = query if role else chosen[slot]
                need[stimulus] = _learn(covariance, payoff, stimulus, lines[role, slot], scratch)


@compiled
def _draw_nearer(
    mean: Floats, handicap: Floats, query: int, chosen: NDArray[np.int32], uniform: Floats
) -> None:
    """Offer each slot in turn a random stimulus, and keep whichever is nearer the query."""
    for draw in range(len(uniform)):
        slot, other = draw % len(chosen), int(np.float64(uniform[draw]) * len(mean))
        is_new = other != query
        for held in chosen:
            is_new &= other != held
        rival = chosen[slot]
        lead = distance(mean, query, rival) ** 2 - distance(mean, query, other) ** 2
        if is_new and lead > handicap[other] - handicap[rival]:
            chosen[slot] = other


@compiled
def _learn(
    covariance: Floats, payoff: Floats, stimulus: int, line: Floats, scratch: Floats
) -> float:
    """Add line x line to a stimulus's precision (Sherman-Morrison), and return its need."""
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
