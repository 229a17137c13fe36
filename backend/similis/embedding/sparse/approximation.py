"""The mean-field posterior of a sparse embedding, and the steps that improve it.

The best independent posterior of a value is its prior times a Gaussian summary of the judgments
(Wang & Stephens 2021), so that summary is all that is optimised. The expected log-likelihood is
taken to second order in the values, which leaves no sampling noise.
"""

import numpy as np

from similis.array_types import Doubles, Floats, Indexes
from similis.embedding.inference.blocks import Blocks
from similis.embedding.sparse.likelihood import curvatures, log_likelihood
from similis.embedding.sparse.prior import Marginals, improve, marginals

_STEPS_A_PRIOR = 4
_LEAST_INFORMATION = np.float32(1)
"""An exponential slab has too heavy a tail to hold back a value that the judgments leave free."""
_FIRST_LOG_ODDS = np.float32(-1.5)
_BLUR_SHARE = np.float32(0.3)
"""How much of the blur counts as precision. Mean field counts it all, which smothers a weak new
dimension, and Bethe's approximation counts none, which can be unstable."""
_ENOUGH_FOR_CURVATURE = 200
"""Judgments a stimulus. Any beyond these would change the curvature too little to be worth time."""
_MOMENTUM, _SMOOTHING = 0.9, 0.95


class Adam:
    """Kingma & Ba's (2015) directions of ascent for an (n, d) array, whose columns may change."""

    def __init__(self, count: int, dimensions: int) -> None:
        self.moments = np.zeros((2, count, dimensions), dtype=np.float32)
        self._steps = 0

    def direction(self, gradient: Floats) -> Floats:
        """Entries of size up to about 1."""
        mean, square = self.moments
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _SMOOTHING) * (gradient * gradient - square)
        self._steps += 1
        length = (1 - _SMOOTHING**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        return np.asarray(length * mean / (np.sqrt(square) + np.float32(1e-6)))


class Approximation:
    """A posterior over the values (n, d) of the stimuli that `blocks` number.

    Attributes
    ----------
    now, prior
        The posterior's marginals and the prior, as of the last step.
    linked
        Whether the prior may predict a dimension from the stronger ones.
    """

    def __init__(self, blocks: Blocks, start: Floats) -> None:
        self.blocks, self.linked = blocks, False
        empty = start[:, :0]
        self.now = Marginals(empty, empty, empty, empty)
        self._shift = self._information = self._blur = self._log_odds = empty
        self.add(start)

    @property
    def dimensions(self) -> int:
        """How many there are at present."""
        return int(self._shift.shape[1])

    def add(self, columns: Floats) -> None:
        """Append dimensions that start near `columns` (n, k)."""
        zeros = np.zeros_like(columns)
        added = Marginals(columns, zeros, np.minimum(2 * columns / columns.max(), 1), zeros)
        self.now = Marginals(*(np.hstack(both) for both in zip(self.now, added, strict=True)))
        self._shift, self._information, self._blur = (
            np.hstack([each, zeros]) for each in (self._shift, self._information, self._blur)
        )
        self._log_odds = np.hstack([self._log_odds, zeros + _FIRST_LOG_ODDS])
        self._adam = Adam(*self._shift.shape)
        self._learn_prior()

    def keep(self, columns: Indexes) -> None:
        """Keep these dimensions alone, in this order."""
        self.now = Marginals(*(each[:, columns] for each in self.now))
        self._shift, self._information, self._blur, self._log_odds = (
            each[:, columns]
            for each in (self._shift, self._information, self._blur, self._log_odds)
        )
        self._adam.moments = self._adam.moments[:, :, columns]
        self._learn_prior()

    def climb(self, rates: Doubles, moving: int | None = None, *, exactly: bool = False) -> float:
        """Take a step at each rate, which is in posterior sd, on the first `moving` dimensions or
        all. Returns the mean of the estimated log evidence on the way."""
        self._measure(exactly)
        precision, bounds = self._precision(), []
        root = np.sqrt(precision)
        for step, rate in enumerate(rates.tolist()):
            fit, gradient = log_likelihood(self.now.mean, self.blocks)
            bounds.append(fit - self._costs().sum())
            # The natural gradient: the summary that the judgments now give, less the one in use.
            residual = gradient + (precision - self._blur) * self.now.mean - self._shift
            move = rate * root * self._adam.direction(residual / root)
            self._shift[:, :moving] += move[:, :moving]
            self.now = marginals(self._shift, precision, self._log_odds, self.prior.scale)
            if step % _STEPS_A_PRIOR == 0:
                self._learn_prior()
        return float(np.mean(bounds))

    def evidence(self, charged: float = 1.0) -> Doubles:
        """How many nats each dimension (d,) adds to the log evidence, with the others held fixed,
        if its terms in the prior are `charged` at this share of their cost."""
        mean = self.now.mean
        gradient = self._shift - (self._precision() - self._blur) * mean
        gain = (gradient * mean / 2 + self._information * mean * mean / 4).sum(axis=0, dtype=float)
        return np.asarray(gain - self._costs() + (1 - charged) * self._cost)

    def _precision(self) -> Floats:
        return self._information + _BLUR_SHARE * self._blur

    def _costs(self) -> Doubles:
        """What each dimension takes from the log-likelihood of the means."""
        spread = (self._information / 2 + _BLUR_SHARE * self._blur / 4) * self.now.variance
        return np.asarray((self.now.divergence + spread).sum(axis=0, dtype=float) + self._cost)

    def _measure(self, exactly: bool) -> None:
        """Renew the summaries' precisions, in a way that leaves the means nearly where they are."""
        before, mean = self._precision(), self.now.mean
        parts = max(self.blocks.weight.size // (_ENOUGH_FOR_CURVATURE * len(mean)), 1)
        sample = self.blocks.part(0, 1 if exactly else parts)
        times = self.blocks.weight.sum() / sample.weight.sum()
        information, blur = curvatures(mean, self.now.variance, sample)
        self._information, self._blur = times * information + _LEAST_INFORMATION, times * blur
        self._shift += (self._precision() - before) * mean

    def _learn_prior(self) -> None:
        self.prior, self._cost = improve(self.now, self._log_odds, linked=self.linked)
        self._log_odds = (self.prior.level + self.now.mean @ self.prior.links).astype(np.float32)
