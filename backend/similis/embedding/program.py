"""The Pyro model and guide of one member."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from numpy.typing import NDArray
from torch import Tensor

from similis.embedding.blocks import Blocks
from similis.embedding.knobs import K
from similis.embedding.likelihood import log_likelihood
from similis.embedding.noise import Noise

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Start:
    mean: Floats
    sd: Floats
    prior_scale: Floats
    feature_scale: float = 0.0
    sensitivity_spread: float = 0.0


class Program:
    def __init__(self, start: Start, basis: Floats | None, sessions: int, rng: np.random.Generator) -> None:
        values = {"position": start.mean, "position_log_sd": np.log(start.sd), "log_prior_scale": np.log(start.prior_scale)}
        self.basis = None if basis is None else torch.from_numpy(basis)
        if basis is not None:
            self.spectrum = torch.from_numpy((basis**2).mean(axis=0)[:, None])
            gain = start.feature_scale
            precision = (basis**2).sum(axis=0)[:, None] + 1 / gain**2
            loading = basis.T @ start.mean / precision
            values["position"] = start.mean - basis @ loading
            values["loading"] = loading
            values["loading_log_sd"] = np.log(start.prior_scale / np.sqrt(precision))
            values["log_gain"] = np.log([gain])
            if K.get("anchor"):
                values["anchor"] = np.array([K["anchor"]])
                self.eye = torch.eye(basis.shape[1], start.mean.shape[1])
            if K.get("tilt"):
                values["tilt"] = np.array([0.0])
        self.sessions = sessions
        if sessions:
            spread = start.sensitivity_spread or 0.25
            values["sensitivity"] = np.zeros(sessions)
            values["sensitivity_log_sd"] = np.full(sessions, math.log(spread / 2))
            values["log_spread"] = np.log([spread])
        self.parameters = {name: torch.tensor(np.ascontiguousarray(value), dtype=torch.float32, requires_grad=True) for name, value in values.items()}
        self.arrays = {name: tensor.detach().numpy() for name, tensor in self.parameters.items()}
        self._noise = {name: Noise(value.shape, rng) for name, value in values.items() if f"{name}_log_sd" in values}
        self._paces = {name: np.full(value.shape, K.get("pace_sd", 0.1) if name.endswith("_log_sd") else K.get("pace_h", 0.05), np.float32) for name, value in values.items()}

    def model(self, batch: Blocks, batches: int) -> None:
        p = self.parameters
        log_scale = p["log_prior_scale"]
        common = log_scale.mean()
        penalty = ((common - math.log(K.get("s0", 0.15))) / K.get("hs", 0.5)).square() + ((log_scale - common) / K.get("ard", 0.3)).square().sum()
        scale = log_scale.exp()
        centre = torch.zeros(1, 1)
        if self.basis is not None:
            penalty = penalty + (p["log_gain"] / K.get("hg", 2)).square().sum()
            spread = scale * p["log_gain"].exp()
            if "tilt" in p:
                spread = spread * (self.spectrum / self.spectrum[:8].mean()) ** p["tilt"]
                penalty = penalty + (p["tilt"] / K["tilt"]).square().sum()
            anchor = self.eye * p["anchor"] if "anchor" in p else torch.zeros(1, 1)
            loading = pyro.sample("loading", _normal(anchor, spread))
            centre = self.basis @ loading
        position = pyro.sample("position", _normal(centre, scale))
        sensitivity = torch.zeros(0)
        if self.sessions:
            penalty = penalty + ((p["log_spread"] - math.log(0.25)) / 1).square().sum()
            sensitivity = pyro.sample("sensitivity", _normal(torch.zeros(1), p["log_spread"].exp()))
            sensitivity = sensitivity - sensitivity.mean()
        pyro.factor("judgments", batches * _LogLikelihood.apply(position, sensitivity, batch) - penalty / 2)

    def guide(self, batch: Blocks, batches: int) -> None:
        p = self.parameters
        centre = p["position"]
        if self.basis is not None:
            loading = self._sample("loading", p["loading"])
            expected = self.basis @ p["loading"]
            centre = centre + expected + torch.from_numpy(self._following()) * (self.basis @ (loading - p["loading"]))
        self._sample("position", centre)
        if self.sessions:
            self._sample("sensitivity", p["sensitivity"])

    def _following(self) -> Floats:
        a = self.arrays
        return np.exp(2 * (a["position_log_sd"] - a["log_prior_scale"])).clip(max=1)

    def paces(self) -> dict[str, Floats]:
        a = self.arrays
        for name in self._noise:
            self._paces[name] = np.exp(a[f"{name}_log_sd"]) * np.float32(K.get("pace_" + name, 0.5))
        g = K.get("geo", 0.5)
        self._paces["position"] = (np.exp(a["position_log_sd"] * (1 - g) + g * a["log_prior_scale"]) * K.get("pace", 0.3)).astype(np.float32)
        return self._paces

    def posterior(self) -> Start:
        a = self.arrays
        mean, variance = a["position"].copy(), np.exp(2 * a["position_log_sd"])
        if self.basis is not None:
            basis = self.basis.numpy()
            mean += basis @ a["loading"]
            variance += K.get("wvar", 1) * self._following() ** 2 * (basis**2 @ np.exp(2 * a["loading_log_sd"]))
        return Start(mean, np.sqrt(variance), np.exp(a["log_prior_scale"]), *(math.exp(a[name][0]) if name in a else 0.0 for name in ("log_gain", "log_spread")))

    def _sample(self, name: str, loc: Tensor) -> Tensor:
        posterior = _Drawn(loc, self.parameters[f"{name}_log_sd"].exp(), validate_args=False)
        posterior.noise = torch.from_numpy(self._noise[name].draw())
        return pyro.sample(name, posterior.to_event())


def _normal(loc: Tensor, scale: Tensor) -> Any:
    return dist.Normal(loc, scale, validate_args=False).to_event()


class _Drawn(dist.Normal):
    """A normal that is handed its noise, and so leaves torch's global generator alone."""

    noise: Tensor

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return torch.addcmul(self.loc, self.scale, self.noise)


class _LogLikelihood(torch.autograd.Function):
    """The compiled likelihood as a differentiable function of positions and log sensitivities."""

    @staticmethod
    def forward(context: Any, position: Tensor, log_sensitivity: Tensor, batch: Blocks) -> Tensor:
        sensitivity = np.ones(1 + len(log_sensitivity), dtype=np.float32)
        sensitivity[1:] = np.exp(log_sensitivity.detach().numpy())
        total, forces, slopes = log_likelihood(position.detach().numpy(), sensitivity, batch)
        context.gradients = torch.from_numpy(forces), torch.from_numpy(slopes[1:])
        return torch.tensor(total, dtype=torch.float32)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        forces, slopes = context.gradients
        return upstream * forces, upstream * slopes, None
