"""The Pyro model and guide of one member. docs/model.md gives their equations."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import block_diag
from scipy.special import expit, logit
from torch import Tensor
from torch.nn.functional import logsigmoid

from similis.embedding.blocks import Blocks
from similis.embedding.clusters import first_centres, log_cluster_ratio
from similis.embedding.likelihood import log_likelihood
from similis.embedding.noise import Noise
from similis.embedding.posterior import TYPICAL_SCALE, TYPICAL_SPREAD, Posterior
from similis.embedding.prior import regress

Floats = NDArray[np.float32]

# Standard deviations of the hyperpriors, on a log scale.
_COMMON_SCALE_SD, _OWN_SCALE_SD, _GAIN_SD, _SPREAD_SD = 0.5, 0.3, 2.0, 1.0
_FIRST_CLUSTERING, _FIRST_CENTRE_SD = 0.75, 0.2
_ORIGIN = torch.zeros(1, 1)
_STANDARD = dist.Normal(_ORIGIN, torch.ones(1, 1)).to_event()  # type: ignore[no-untyped-call]


class Program:
    """Holds its own parameters, so that nothing is left in Pyro's process-wide store.

    Parameters
    ----------
    start
        The first values, for the n judged stimuli.
    basis
        (n, k) components of the features, or None.
    sessions
        How many sessions get a sensitivity.
    least_scale
        A soft floor under the root mean square of the prior scales, or 0.
    """

    def __init__(
        self,
        start: Posterior,
        basis: Floats | None,
        sessions: int,
        least_scale: float,
        rng: np.random.Generator,
    ) -> None:
        values: dict[str, ArrayLike] = {
            "position": start.mean,
            "position_log_sd": np.log(start.sd),
            "log_scale": np.log(start.prior_scale),
        }
        self._basis = None
        if basis is not None:
            self._basis = torch.from_numpy(basis)
            self._featureless = _featureless(self._basis)
            fitted = regress(start, basis)
            self._anchor = torch.from_numpy(fitted.anchor)
            self._anchor_variance = torch.from_numpy(((basis @ fitted.anchor) ** 2).mean(axis=0))
            values |= {
                "position": start.mean - basis @ fitted.loading,
                "loading": fitted.loading,
                "loading_log_sd": np.log(fitted.loading_sd),
                "log_gain": [math.log(start.feature_gain)],
                "anchor_weight": [fitted.anchor_weight],
            }
        if sessions > 1:
            spread = start.sensitivity_spread or TYPICAL_SPREAD
            values |= {
                "sensitivity": np.zeros(sessions),
                "sensitivity_log_sd": np.full(sessions, math.log(spread / 2)),
                "log_spread": [math.log(spread)],
            }
        if least_scale:
            centres = first_centres(start.mean / start.prior_scale, rng)
            values |= {
                "centre": centres,
                "centre_log_sd": np.full_like(centres, math.log(_FIRST_CENTRE_SD)),
                "log_odds_between": logit(
                    np.clip(start.clustering or [_FIRST_CLUSTERING] * centres.shape[1], 0.2, 0.98)
                ),
            }
        self._sessions, self._least_scale = sessions, least_scale
        self._typical, self._hyperprecision = _hyperprior(
            len(start.prior_scale), basis is not None, sessions > 1
        )
        self.arrays = {
            name: np.array(value, np.float32, order="C") for name, value in values.items()
        }
        self.parameters = {
            name: torch.from_numpy(a).requires_grad_() for name, a in self.arrays.items()
        }
        self._noise = {
            name: Noise(a.shape, rng)
            for name, a in self.arrays.items()
            if f"{name}_log_sd" in values
        }

    def model(self, batch: Blocks, batches: int) -> None:
        """The prior, and the likelihood of one of `batches` equal parts of the judgments."""
        p = self.parameters
        centre, scale = _ORIGIN, p["log_scale"].exp()
        if self._basis is not None:
            anchor, spread = p["anchor_weight"] * self._anchor, scale * p["log_gain"].exp()
            centre = self._basis @ pyro.sample("loading", _normal(anchor, spread))
            scale = self._residual_scale(self._featureless)
        position = pyro.sample("position", _normal(centre, scale))
        sensitivity = torch.zeros(self._sessions)
        if "sensitivity" in p:
            sensitivity = pyro.sample("sensitivity", _normal(_ORIGIN[0], p["log_spread"].exp()))
        evidence = batches * _fused(partial(_log_likelihood, batch), position, sensitivity)
        if "centre" in p:
            standard = position / scale if self._basis is None else (position - centre) / scale
            centres = pyro.sample("centre", _STANDARD) * (p["log_odds_between"].sigmoid()).sqrt()
            log_width = logsigmoid(-p["log_odds_between"]) / 2
            evidence = evidence + _fused(log_cluster_ratio, standard, centres, log_width)
        pyro.factor("evidence", evidence + self._log_hyperprior())

    def guide(self, batch: Blocks, batches: int) -> None:
        """Diagonal Gaussians. A position follows the loadings as far as its prior outweighs its
        judgments, so features cost nothing where judgments are many."""
        p = self.parameters
        centre = p["position"]
        if self._basis is not None:
            loading = self._sample("loading", p["loading"])
            both = self._basis @ torch.cat([p["loading"], loading - p["loading"]], dim=1)
            expected, deviation = both.chunk(2, dim=1)
            centre = centre + expected + self._following() * deviation
        self._sample("position", centre)
        if "sensitivity" in p:
            self._sample("sensitivity", p["sensitivity"])
        if "centre" in p:
            self._sample("centre", p["centre"])

    @torch.no_grad()
    def posterior(self, judged: NDArray[np.bool_], basis: Floats | None) -> Posterior:
        """The marginals of all stimuli, given the mask of the judged ones and everyone's basis.
        The others have their prior."""
        a = self.arrays
        scale = np.exp(a["log_scale"])
        mean = np.zeros((len(judged), len(scale)), dtype=np.float32)
        variance = mean + scale**2
        if basis is not None:
            variance[:] = self._residual_scale(_featureless(torch.from_numpy(basis))).numpy() ** 2
        mean[judged], variance[judged] = a["position"], np.exp(2 * a["position_log_sd"])
        if basis is not None:
            following = np.ones_like(mean)
            following[judged] = self._following().numpy()
            mean += basis @ a["loading"]
            variance += following**2 * (basis**2 @ np.exp(2 * a["loading_log_sd"]))
        gain, spread = (math.exp(a[k][0]) if k in a else 0.0 for k in ("log_gain", "log_spread"))
        clustering = tuple(expit(a.get("log_odds_between", [])).tolist())
        return Posterior(mean, np.sqrt(variance), scale, gain, spread, clustering)

    def sensitivities(self) -> Floats:
        """The fitted factor on distance for each session number, from 0 for unknown."""
        return _sensitivities(self.arrays.get("sensitivity", np.zeros(self._sessions, np.float32)))

    def _residual_scale(self, featureless: Tensor | None) -> Tensor:
        """A stimulus without features also gets the variance that they would have explained."""
        p = self.parameters
        scale = p["log_scale"].exp()
        if featureless is None:
            return scale
        explained = (scale * p["log_gain"].exp()) ** 2 + p[
            "anchor_weight"
        ] ** 2 * self._anchor_variance
        return (scale**2 + featureless * explained).sqrt()

    def _following(self) -> Tensor:
        p = self.parameters
        return (2 * (p["position_log_sd"] - p["log_scale"])).exp().clamp(max=1)

    def _log_hyperprior(self) -> Tensor:
        """Log-normal priors, which keep the learned scales sensible while data are few."""
        p = self.parameters
        logs = torch.cat([p[name] for name in ("log_scale", "log_gain", "log_spread") if name in p])
        offsets = logs - self._typical
        penalty = offsets @ self._hyperprecision @ offsets / 2
        if self._least_scale:
            overall = (2 * p["log_scale"]).exp().mean().log() / 2
            shortfall = (math.log(self._least_scale) - overall).relu()
            penalty = penalty + p["position"].numel() * shortfall.square()
        return -penalty

    def _sample(self, name: str, loc: Tensor) -> Any:
        posterior = _Drawn(loc, self.parameters[f"{name}_log_sd"].exp(), validate_args=False)
        posterior.noise = torch.from_numpy(self._noise[name].draw())
        return pyro.sample(name, posterior.to_event())


def _hyperprior(dimensions: int, gain: bool, spread: bool) -> tuple[Tensor, Tensor]:
    """Mean and precision of the log prior scales, then the log gain and log spread if present."""
    shared = _COMMON_SCALE_SD**2 + np.eye(dimensions) * _OWN_SCALE_SD**2
    others = [(1.0, _GAIN_SD)] * gain + [(TYPICAL_SPREAD, _SPREAD_SD)] * spread
    typical = np.log([TYPICAL_SCALE] * dimensions + [value for value, _ in others])
    covariance = block_diag(shared, *([[sd**2]] for _, sd in others))
    return torch.tensor(typical).float(), torch.tensor(np.linalg.inv(covariance)).float()


def _featureless(basis: Tensor) -> Tensor | None:
    """(n, 1), true for stimuli that have no features; None if all have them."""
    mask = ~basis.any(dim=1, keepdim=True)
    return mask if mask.any() else None


def _normal(loc: Tensor, scale: Tensor) -> Any:
    return dist.Normal(loc, scale, validate_args=False).to_event()  # type: ignore[no-untyped-call]


class _Drawn(dist.Normal):
    """A normal that is handed its noise, and so leaves torch's global generator alone."""

    noise: Tensor

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return torch.addcmul(self.loc, self.scale, self.noise)


class _Fused(torch.autograd.Function):
    """Makes a compiled function differentiable. It gives its value and then all its gradients."""

    @staticmethod
    def forward(context: Any, function: Any, *tensors: Tensor) -> Tensor:
        value, *context.gradients = function(*(tensor.detach().numpy() for tensor in tensors))
        return torch.tensor(value, dtype=torch.float32)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(
            torch.from_numpy(gradient * upstream.item()) for gradient in context.gradients
        )


_fused: Callable[..., Tensor] = _Fused.apply


def _log_likelihood(batch: Blocks, position: Floats, logs: Floats) -> tuple[float, Floats, Floats]:
    total, forces, slopes = log_likelihood(position, _sensitivities(logs), batch)
    return total, forces, slopes[1:] - slopes[1:].sum() / max(len(logs), 1)


def _sensitivities(logs: Floats) -> Floats:
    """The factor for each session number, from 0 for unknown. Their geometric mean is held at 1,
    or the positions could grow while every sensitivity shrinks."""
    return np.exp(np.append(np.float32(0), logs - logs.sum() / max(len(logs), 1)))
