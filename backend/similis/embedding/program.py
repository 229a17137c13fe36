"""The Pyro model and guide of one member. docs/model.md gives their equations."""

import math
from functools import partial

import numpy as np
import pyro
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from torch import Tensor

from similis.embedding.blocks import Blocks
from similis.embedding.clusters import first_centres, log_cluster_ratio
from similis.embedding.fused import Gaussian, fused
from similis.embedding.hyperprior import Hyperprior, detectable_scale
from similis.embedding.likelihood import log_likelihood
from similis.embedding.noise import Noise
from similis.embedding.posterior import TYPICAL_SPREAD, Posterior
from similis.embedding.prior import regress
from similis.embedding.reaction import BOUND_SHARE, overcounted

Floats = NDArray[np.float32]

_FIRST_CLUSTERING, _FIRST_CENTRE_SD = 0.75, 0.2
LOADING_WEIGHT = 0.7
"""Counted in full, the divergence of so many diagonal loadings shrinks the whole embedding."""
_ZERO, _ABSENT = torch.zeros(1), torch.zeros(0)


class Program:
    """Holds its own parameters, so that nothing is left in Pyro's process-wide store.

    Parameters
    ----------
    start
        The first values, for the n stimuli that `blocks` number.
    basis
        (n, k) components of the features. Without them, clusters give the prior its shape.
    """

    def __init__(
        self,
        start: Posterior,
        blocks: Blocks,
        basis: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        count, dimensions = start.mean.shape
        self._basis = None if basis is None else torch.from_numpy(basis)
        self._sessions = int(blocks.session.max())
        answered = np.bincount(blocks.session.ravel(), blocks.weight.ravel())[1:]
        self._shares = (answered / (answered.sum() or 1)).astype(np.float32)
        values: dict[str, ArrayLike] = {
            "position": start.mean,
            "position_log_sd": np.log(start.sd),
            "log_scale": np.log(start.prior_scale),
        }
        if self._sessions > 1:
            spread = start.sensitivity_spread or TYPICAL_SPREAD
            values["sensitivity"] = np.zeros(self._sessions)
            values["sensitivity_log_sd"] = np.full(self._sessions, math.log(spread / 2))
            values["log_spread"] = [math.log(spread)]
        if basis is None:
            centres = first_centres(start.mean / start.prior_scale, rng)
            clustering = start.clustering or [_FIRST_CLUSTERING] * dimensions
            values["centre"] = centres
            values["centre_log_sd"] = np.full_like(centres, math.log(_FIRST_CENTRE_SD))
            # Near 0 or 1 the gradient would be too flat to leave.
            values["clustering_logit"] = logit(np.clip(clustering, 0.2, 0.98))
        else:
            fitted = regress(start, basis)
            self._featureless = _featureless(basis)
            self._anchor = torch.from_numpy(fitted.anchor)
            self._anchor_variance = torch.from_numpy(((basis @ fitted.anchor) ** 2).mean(axis=0))
            values["position"] = start.mean - basis @ fitted.loading
            values["loading"] = fitted.loading
            values["loading_log_sd"] = np.log(fitted.loading_sd)
            values["log_gain"] = [math.log(start.feature_gain)]
            values["anchor_weight"] = [fitted.anchor_weight]

        self.arrays = {key: np.array(value, np.float32, order="C") for key, value in values.items()}
        """The parameters' values, which share memory with the tensors in `parameters`."""
        self.parameters = {k: torch.from_numpy(a).requires_grad_() for k, a in self.arrays.items()}
        latent = [name for name in values if f"{name}_log_sd" in values]
        self._noise = {name: Noise(self.arrays[name].shape, rng) for name in latent}
        least_scale = detectable_scale(blocks, count) if basis is None else 0.0
        self._hyperprior = Hyperprior(count, dimensions, least_scale)

    def model(self, batch: Blocks, batches: int) -> None:
        """The prior, and the likelihood of one of `batches` equal parts of the judgments."""
        p = self.parameters
        expected, log_scale = _ZERO, p["log_scale"]
        if self._basis is not None:
            prior = Gaussian(p["anchor_weight"] * self._anchor, log_scale + p["log_gain"])
            with pyro.poutine.scale(scale=LOADING_WEIGHT):
                expected = self._basis @ pyro.sample("loading", prior)
            log_scale = self._residual_log_scale(self._featureless)
        position = pyro.sample("position", Gaussian(expected, log_scale))
        sensitivity = torch.zeros(self._sessions)
        if "sensitivity" in p:
            sensitivity = pyro.sample("sensitivity", Gaussian(sensitivity, p["log_spread"]))

        scales = (p.get(name, _ABSENT) for name in ("log_scale", "log_gain", "log_spread"))
        factor = fused(self._hyperprior, *scales)
        if "centre" in p:
            centres = pyro.sample("centre", Gaussian(_ZERO, _ZERO))
            standard = position / log_scale.exp()
            factor = factor + fused(log_cluster_ratio, standard, centres, p["clustering_logit"])
        likelihood = fused(
            partial(self._log_likelihood, batch), position, p["position_log_sd"], sensitivity
        )
        pyro.factor("judgments", factor.add(likelihood, alpha=batches))

    def guide(self, batch: Blocks, batches: int) -> None:
        """Diagonal Gaussians. A position follows the loadings as far as its prior outweighs its
        judgments, so features cost nothing where judgments are many."""
        p = self.parameters
        position = p["position"]
        if self._basis is not None:
            with pyro.poutine.scale(scale=LOADING_WEIGHT):
                loading = self._sample("loading", p["loading"])
            both = self._basis @ torch.cat([p["loading"], loading - p["loading"]], dim=1)
            expected, deviation = both.chunk(2, dim=1)
            position = position + expected + self._following() * deviation
        self._sample("position", position)
        for name in ("sensitivity", "centre"):
            if name in p:
                self._sample(name, p[name])

    @torch.no_grad()
    def posterior(self, judged: NDArray[np.bool_], basis: Floats | None) -> Posterior:
        """The marginals of all stimuli, given the mask of the judged ones and everyone's basis.
        The others have their prior."""
        a = self.arrays
        scale = np.exp(a["log_scale"])
        mean = np.zeros((len(judged), len(scale)), dtype=np.float32)
        variance = mean + scale**2
        if basis is not None:
            variance[:] = np.exp(2 * self._residual_log_scale(_featureless(basis)).detach().numpy())
        mean[judged], variance[judged] = a["position"], np.exp(2 * a["position_log_sd"])
        if basis is not None:
            following = np.ones_like(mean)
            following[judged] = self._following().numpy()
            mean += basis @ a["loading"]
            variance += following**2 * (basis**2 @ np.exp(2 * a["loading_log_sd"]))
        gain, spread = (math.exp(a[k][0]) if k in a else 0.0 for k in ("log_gain", "log_spread"))
        clustering = tuple(expit(a.get("clustering_logit", [])).tolist())
        return Posterior(mean, np.sqrt(variance), scale, gain, spread, clustering)

    def sensitivities(self) -> Floats:
        """The fitted factor on distance for each session number, from 0 for unknown."""
        return self._factors(self.arrays.get("sensitivity", np.zeros_like(self._shares)))

    def _factors(self, logs: Floats) -> Floats:
        """Their geometric mean over the judgments is held at 1, or positions could grow while
        every one shrinks. Over the sessions, a short one could make up for the rest at no cost."""
        return np.exp(np.append(np.float32(0), logs - self._shares @ logs))

    def _log_likelihood(
        self, batch: Blocks, position: Floats, log_sd: Floats, logs: Floats
    ) -> tuple[float, Floats, Floats, Floats]:
        total, forces, slopes = log_likelihood(position, self._factors(logs), batch)
        reaction = np.zeros_like(log_sd)
        if self._basis is None:
            deviation = position - self.arrays["position"]
            reaction = -overcounted(position, np.exp(log_sd)) * deviation * forces
        by_logs = slopes[1:] - self._shares * slopes[1:].sum()
        return total + BOUND_SHARE * float(reaction.sum()), forces, reaction, by_logs

    def _residual_log_scale(self, featureless: Tensor | None) -> Tensor:
        """A stimulus without features also gets the variance that they would have explained."""
        p = self.parameters
        if featureless is None:
            return p["log_scale"]
        free = (2 * (p["log_scale"] + p["log_gain"])).exp()
        explained = free + p["anchor_weight"] ** 2 * self._anchor_variance
        return ((2 * p["log_scale"]).exp() + featureless * explained).log() / 2

    def _following(self) -> Tensor:
        p = self.parameters
        return (2 * (p["position_log_sd"] - p["log_scale"])).exp().clamp(max=1)

    def _sample(self, name: str, loc: Tensor) -> Tensor:
        noise = torch.from_numpy(self._noise[name].draw())
        return pyro.sample(name, Gaussian(loc, self.parameters[f"{name}_log_sd"], noise))


def _featureless(basis: Floats) -> Tensor | None:
    """(n, 1), true for stimuli that have no features; None if all have them."""
    mask = ~basis.any(axis=1, keepdims=True)
    return torch.from_numpy(mask) if mask.any() else None
