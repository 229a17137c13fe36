"""The information that a trial's answer would give about the embedding (Roads & Love 2021).

For one member it is H(mean of p) - mean of H(p), where p is the distribution over outcomes under a
posterior draw. Outcomes that differ only in their last choice are summed in one SIMD pass over the
draws, which takes one logarithm a draw for all of them.
"""

from functools import cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from similis.embedding.inference.arithmetic import FAST_MATH, choice_probability, similarity
from similis.embedding.inference.vectors import aligned_zeros
from similis.judgments.arrays import MAX_REFERENCES
from similis.kernels import kernel

_ROOT_HALF_BITS = np.float32(np.sqrt(0.5)).view(np.int32)
_LN_2 = np.float32(np.log(2))
_LOG_SERIES = tuple(
    np.polynomial.Chebyshev.interpolate(lambda x: np.log1p(x) / x, 5, [0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)
# Two slots after a trial's references: one that nobody can choose, and one that multiplies by 1.
_NOTHING = MAX_REFERENCES
_ONE = MAX_REFERENCES + 1


def information_gain(
    similarities: NDArray[np.float32], candidates: NDArray[np.int32], choose: int
) -> NDArray[np.float32]:
    """Ensemble-mean gain in nats of each candidate trial of one query.

    Parameters
    ----------
    similarities
        (pool, members, draws) between the query and a pool of references.
    candidates
        (C, references) rows of that pool.
    choose
        How many references are ranked.
    """
    table, weighted_logs = (
        aligned_zeros((len(similarities) + 2, *similarities.shape[1:])) for _ in range(2)
    )
    table[:-2], table[-2], table[-1] = similarities, 0, 1
    np.multiply(table, np.log(np.where(table > 0, table, 1)), out=weighted_logs)
    stages = _stages(candidates.shape[1], choose)
    return _gains(table, weighted_logs, candidates, stages, choose)


@kernel(nogil=True, fastmath=FAST_MATH, error_model="numpy")
def similarity_draws(
    mean: NDArray[np.float32],
    sd: NDArray[np.float32],
    query: int,
    pool: NDArray[np.intp],
    noise: NDArray[np.float32],
) -> NDArray[np.float32]:
    """(pool, members, draws) similarities to `query` under joint draws from the posterior.

    `noise` is standard normal, (at least pool + 1, members, dimensions, draws).
    """
    _, members, dimensions, draws = noise.shape
    result = np.zeros((len(pool), members, draws), dtype=np.float32)
    for row, other in enumerate(pool):
        for member in range(members):
            squares = result[row, member]
            for axis in range(dimensions):
                gap = mean[member, query, axis] - mean[member, other, axis]
                own, theirs = sd[member, query, axis], sd[member, other, axis]
                for draw in range(draws):
                    moved = (
                        gap
                        + own * noise[0, member, axis, draw]
                        - theirs * noise[row + 1, member, axis, draw]
                    )
                    squares[draw] += moved * moved
    flat = result.reshape(-1)
    for index in range(len(flat)):
        flat[index] = similarity(np.sqrt(flat[index]))
    return result


@cache
def _stages(references: int, choose: int) -> NDArray[np.uint8]:
    """Every state in which a choice is made, each after the state that leads to it.

    A row holds the number of choices so far, the latest of them, and the 8 slots still on offer.
    """
    made = sorted(p for depth in range(choose) for p in permutations(range(references), depth))
    rows = []
    for prefix in made:
        on_offer = [slot for slot in range(references) if slot not in prefix]
        on_offer += [_NOTHING] * (MAX_REFERENCES - len(on_offer))
        rows.append([len(prefix), prefix[-1] if prefix else _ONE, *on_offer])
    return np.array(rows, dtype=np.uint8)


@kernel(fastmath=FAST_MATH, error_model="numpy", forceinline=True)
def _fast_log(x: np.float32) -> np.float32:
    """log(x) to about 2e-6, and finite at 0. It has no call or branch, so its loops vectorise."""
    bits = np.float32(x).view(np.int32)
    power = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    rest = np.int32(bits - (power << 23)).view(np.float32) - np.float32(1)
    series = np.float32(0)
    for coefficient in _LOG_SERIES:
        series = series * rest + coefficient
    return np.float32(series * rest + np.float32(power) * _LN_2)


@kernel(nogil=True, fastmath=FAST_MATH, error_model="numpy")
def _gains(
    s: NDArray[np.float32],
    s_log_s: NDArray[np.float32],
    candidates: NDArray[np.int32],
    stages: NDArray[np.uint8],
    choose: int,
) -> NDArray[np.float32]:
    pool, members, draws = s.shape
    gains = np.empty(len(candidates), dtype=np.float32)
    rows = np.full(_ONE + 1, pool - 2, dtype=np.uint32)
    rows[_ONE] = pool - 1
    # unit[k] x similarity is the probability of the k - 1 choices so far and then that reference.
    unit = np.ones((choose, members, draws), dtype=np.float32)
    outcomes = np.empty(len(stages) * members * MAX_REFERENCES, dtype=np.float32)
    for candidate in range(len(candidates)):
        for slot in range(candidates.shape[1]):
            rows[slot] = candidates[candidate, slot]
        p_log_p = np.float32(0)
        filled = 0
        for stage in range(len(stages)):
            depth, last = stages[stage, 0], rows[stages[stage, 1]]
            # Eight names rather than an array, so that the sums stay in registers.
            a, b = rows[stages[stage, 2]], rows[stages[stage, 3]]
            c, d = rows[stages[stage, 4]], rows[stages[stage, 5]]
            e, f = rows[stages[stage, 6]], rows[stages[stage, 7]]
            g, h = rows[stages[stage, 8]], rows[stages[stage, 9]]
            for m in range(members):
                if depth + 1 < choose:
                    for k in range(draws):
                        remaining = s[a, m, k] + s[b, m, k] + s[c, m, k] + s[d, m, k]
                        remaining += s[e, m, k] + s[f, m, k] + s[g, m, k] + s[h, m, k]
                        so_far = unit[depth, m, k] * s[last, m, k]
                        unit[depth + 1, m, k] = choice_probability(so_far, remaining)
                    continue
                pa = pb = pc = pd = pe = pf = pg = ph = np.float32(0)
                for k in range(draws):
                    remaining = s[a, m, k] + s[b, m, k] + s[c, m, k] + s[d, m, k]
                    remaining += s[e, m, k] + s[f, m, k] + s[g, m, k] + s[h, m, k]
                    logs = s_log_s[a, m, k] + s_log_s[b, m, k] + s_log_s[c, m, k]
                    logs += s_log_s[d, m, k] + s_log_s[e, m, k] + s_log_s[f, m, k]
                    logs += s_log_s[g, m, k] + s_log_s[h, m, k]
                    so_far = unit[depth, m, k] * s[last, m, k]
                    share = choice_probability(so_far, remaining)
                    p_log_p += so_far * _fast_log(share) + share * logs
                    pa += share * s[a, m, k]
                    pb += share * s[b, m, k]
                    pc += share * s[c, m, k]
                    pd += share * s[d, m, k]
                    pe += share * s[e, m, k]
                    pf += share * s[f, m, k]
                    pg += share * s[g, m, k]
                    ph += share * s[h, m, k]
                for total in (pa, pb, pc, pd, pe, pf, pg, ph):
                    outcomes[np.uint32(filled)] = total
                    filled += 1
        for outcome in range(filled):
            p_log_p -= outcomes[outcome] * _fast_log(outcomes[outcome] / np.float32(draws))
        gains[candidate] = p_log_p / np.float32(members * draws)
    return gains
