"""Lets Pyro differentiate NumPy and Numba functions, and a Gaussian built on that.

Most fits are small enough that a step's time goes on the number of torch operations, not on their
size. So each term of the bound is one operation, which works out its own gradients.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pyro.distributions import constraints
from pyro.distributions.torch_distribution import TorchDistribution
from torch import Tensor
from torch.distributions import register_kl

Floats = NDArray[np.float32]


def fused(function: Callable[..., tuple[Any, ...]], *tensors: Tensor) -> Tensor:
    """Call a function of arrays that returns a number and then its gradient for each of them."""
    value: Tensor = _Fused.apply(function, *tensors)  # type: ignore[no-untyped-call]
    return value


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, function: Any, *tensors: Tensor) -> Tensor:
        value, *context.gradients = function(*(tensor.detach().numpy() for tensor in tensors))
        return torch.scalar_tensor(value, dtype=torch.float64).float()

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        factor, needed = upstream.item(), context.needs_input_grad[1:]
        return None, *(
            torch.from_numpy(gradient * factor) if wanted else None
            for gradient, wanted in zip(context.gradients, needed, strict=True)
        )


class Gaussian(TorchDistribution):
    """Independent normals as one event. A guide hands it the `noise` for its draw, and so leaves
    torch's global generator alone."""

    arg_constraints = {"loc": constraints.real, "log_sd": constraints.real}
    support = constraints.real
    has_rsample = True

    def __init__(self, loc: Tensor, log_sd: Tensor, noise: Tensor | None = None) -> None:
        self.loc, self.log_sd, self._noise = loc, log_sd, noise
        shape = torch.Size(np.broadcast_shapes(loc.shape, log_sd.shape))
        super().__init__(event_shape=shape, validate_args=False)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        """A differentiable draw."""
        noise = (
            torch.randn(*sample_shape, *self.event_shape) if self._noise is None else self._noise
        )
        return torch.addcmul(self.loc, self.log_sd.exp(), noise)

    def log_prob(self, value: Tensor) -> Tensor:
        """The log density of one event."""
        scores = (value - self.loc) / self.log_sd.exp()
        return -(scores**2 / 2 + self.log_sd + math.log(math.tau) / 2).sum()


@register_kl(Gaussian, Gaussian)  # type: ignore[untyped-decorator]
def _divergence(posterior: Gaussian, prior: Gaussian) -> Tensor:
    return fused(_kl, posterior.loc, posterior.log_sd, prior.loc, prior.log_sd)


def _kl(loc: Floats, log_sd: Floats, prior_loc: Floats, prior_log_sd: Floats) -> tuple[Any, ...]:
    gap, log_ratio = loc - prior_loc, log_sd - prior_log_sd
    pull, excess = gap * np.exp(-2 * prior_log_sd), np.exp(2 * log_ratio) - 1
    tension = excess + gap * pull
    return tension.sum() / 2 - log_ratio.sum(), pull, excess, -pull, -tension
