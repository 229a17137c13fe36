"""Fits one sparse embedding, and finds how many dimensions the judgments support.

It starts with many random dimensions and drops those that add no evidence. A weak dimension is
rarely found that way, so it then tries new ones, seeded on groups of similar stimuli that people
kept together more often than the model explains, until none of them lasts.
"""

import math
from typing import NamedTuple

import numpy as np

from similis.array_types import Floats
from similis.embedding.inference.blocks import Blocks, make_blocks
from similis.embedding.sparse.approximation import Adam, Approximation
from similis.embedding.sparse.likelihood import LANES, log_likelihood
from similis.embedding.sparse.prior import Prior
from similis.errors import SimilisError
from similis.judgments.arrays import Judgments

_FIRST_DIMENSIONS, _FIRST_STEPS, _FIRST_PACE = (4, 64), 30, 0.05
_COMPARISONS_A_VALUE = 12
"""A start with more values than the judgments can bear fits noise, and all of it is pruned."""
_WINDOW, _RATE, _MOST_WINDOWS = 12, 0.25, 100
_TOLERANCE = 0.1
"""Nats a stimulus that a window of steps must gain."""
_TRIAL_WINDOWS, _FRUITLESS_TRIALS = 3, 4
_CANDIDATES, _GROUP_SHARES = 128, (0.03, 0.25)


class SparseFit(NamedTuple):
    """Each value's posterior `mean` and `sd` (n, d), strongest dimension first."""

    mean: Floats
    sd: Floats
    prior: Prior
    steps: int


def fit_sparse(judgments: Judgments, most: int, rng: np.random.Generator) -> SparseFit:
    """Fit at `most` so many dimensions to usable judgments. Unjudged stimuli get the prior."""
    layout = make_blocks(judgments, rng)
    blocks, judged = layout.blocks, layout.judged
    count = int(judged.sum())
    most = min(most, count)
    search = _Search(blocks, _first_values(blocks, count, most, rng))
    search.settle()
    # Linked from the start, a dimension could survive as a cheap copy of another.
    search.fit.linked = True
    best, fruitless = search.fit.dimensions, 0
    while fruitless < _FRUITLESS_TRIALS and (room := most - search.fit.dimensions):
        # Up to a whole number of cache lines, further dimensions cost no time.
        spare = LANES // 4 + -(search.fit.dimensions + LANES // 4) % LANES
        search.try_out(_seeds(search.fit, min(spare, room), rng))
        found = int((search.fit.evidence() > 0).sum())
        best, fruitless = max(best, found), 0 if found > best else fruitless + 1
    search.settle()
    search.cool()

    fit = search.fit
    mean, variance = (np.tile(each, (len(judged), 1)) for each in fit.prior.moments())
    # The last dimension is never pruned, but without evidence it tells no stimuli apart.
    if fit.evidence().max() > 0:
        mean[judged], variance[judged] = fit.now.mean, fit.now.variance
    sd = np.sqrt(variance).astype(np.float32)
    return SparseFit(mean.astype(np.float32), sd, fit.prior, search.steps)


class _Search:
    def __init__(self, blocks: Blocks, start: Floats) -> None:
        self.fit, self.steps = Approximation(blocks, start), _FIRST_STEPS
        self._climb(0, _RATE)

    def settle(self) -> None:
        """Climb and prune until the bound is level and every dimension earns its place."""
        best, stalled = -math.inf, 0
        for _ in range(_MOST_WINDOWS):
            bound = self._climb(_RATE, _RATE)
            gained = bound > best + _TOLERANCE * len(self.fit.now.mean)
            stalled = 0 if self._prune() or gained else stalled + 1
            best = max(best, bound)
            if stalled == 2:
                return

    def try_out(self, seeds: Floats) -> None:
        """Add dimensions, hold them while the others give way, and let them grow or fade."""
        before = self.fit.dimensions
        self.fit.add(seeds)
        self._climb(0, _RATE, moving=before)
        for _ in range(_TRIAL_WINDOWS):
            self._climb(_RATE, _RATE)
        # One that has paid half its way is usually still growing.
        self._prune(share=1, charged=0.5)

    def cool(self) -> None:
        """End the swaying that Adam keeps up at a level rate."""
        self._climb(_RATE, _RATE / 3, exactly=True)
        self._climb(_RATE / 3, 0, exactly=True)

    def _climb(
        self,
        first_rate: float,
        last_rate: float,
        moving: int | None = None,
        *,
        exactly: bool = False,
    ) -> float:
        rates = np.linspace(first_rate, last_rate, _WINDOW + 2)[1:-1]
        bound = self.fit.climb(rates, moving, exactly=exactly)
        if not math.isfinite(bound):
            raise SimilisError("The fit diverged. Check the weights for extreme values.")
        self.steps += _WINDOW
        return bound

    def _prune(self, share: float = 0.25, charged: float = 1.0) -> bool:
        """Drop dimensions without evidence, and sort the rest. At most a `share` of all go at once,
        since two copies of one dimension may both lack it."""
        evidence = self.fit.evidence(charged)
        order = np.argsort(-evidence, kind="stable")
        least = max(len(order) - math.ceil(share * len(order)), 1)
        kept = order[: max(int((evidence > 0).sum()), least)]
        strength = np.square(self.fit.now.mean[:, kept]).sum(axis=0)
        self.fit.keep(kept[np.argsort(-strength, kind="stable")])
        return len(kept) < len(order)


def _first_values(blocks: Blocks, count: int, most: int, rng: np.random.Generator) -> Floats:
    """A rough point fit, under a lasso penalty about the size of the gradient's noise."""
    offered, picked = blocks.shape.T
    comparisons = picked * (offered - (picked + 1) / 2) @ blocks.weight.sum(axis=1)
    bearable = round(comparisons / (_COMPARISONS_A_VALUE * count))
    dimensions = min(int(np.clip(bearable, *_FIRST_DIMENSIONS)), most)
    values = rng.standard_exponential((count, dimensions), np.float32)
    values /= 2 * dimensions**0.5
    penalty, adam = 0.18 * math.sqrt(blocks.weight.sum() / count), Adam(count, dimensions)
    for _ in range(_FIRST_STEPS):
        gradient = log_likelihood(values, blocks)[1] - penalty
        values = (values + _FIRST_PACE * adam.direction(gradient)).clip(1e-3)
    return values


def _seeds(fit: Approximation, wanted: int, rng: np.random.Generator) -> Floats:
    """Columns (n, up to `wanted`) that each mark a group of similar stimuli, and overlap little."""
    mean = fit.now.mean
    count, dimensions = mean.shape
    profiles = (mean - mean.mean(axis=0)) / (mean.std(axis=0) + np.float32(1e-6))
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True) + np.float32(1e-6)
    closeness = profiles @ profiles[rng.permutation(count)[:_CANDIDATES]].T
    # The first dimensions to be found are broad, and the later ones narrow.
    size = min(max(round(np.clip(0.5 / dimensions, *_GROUP_SHARES) * count), 3), count)
    groups = np.zeros_like(closeness)
    np.put_along_axis(groups, np.argpartition(-closeness, size - 1, axis=0)[:size], 1, axis=0)

    # A column too faint to change any choice gets the gradient that would make it grow.
    basis = np.linalg.qr(np.column_stack([mean, np.ones_like(mean[:, 0])])).Q
    faint = np.float32(1e-3) * (groups - basis @ (basis.T @ groups))
    gradient = log_likelihood(np.hstack([mean, faint]), fit.blocks)[1][:, dimensions:]
    growth = (gradient * faint).sum(axis=0) / (np.square(faint).sum(axis=0) + 1e-12)

    chosen: list[int] = []
    for candidate in np.argsort(-growth).tolist():
        if len(chosen) < wanted and (groups[:, candidate] @ groups[:, chosen] < size / 3).all():
            chosen.append(candidate)
    return np.asarray(groups[:, chosen] * np.float32(1.5 * fit.prior.scale))
