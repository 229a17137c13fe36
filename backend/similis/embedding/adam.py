"""Adam with a step length for each entry, which torch's optimisers cannot take."""

from collections.abc import Mapping

import numpy as np
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from similis.embedding.choice import FAST_MATH

Floats = NDArray[np.float32]

# Short memories, since a whole fit is only a hundred or two steps.
_MOMENTUM, _SMOOTHING = 0.8, 0.95


class Adam:
    """Kingma & Ba's (2015) optimiser over named, contiguous float32 tensors."""

    def __init__(self, parameters: Mapping[str, Tensor]) -> None:
        self._entries = [
            (
                name,
                tensor,
                tensor.detach().numpy().ravel(),
                np.zeros((2, tensor.numel()), np.float32),
            )
            for name, tensor in parameters.items()
        ]
        self._steps = 0

    def step(self, rate: float, paces: Mapping[str, Floats]) -> None:
        """Move each entry by up to about `rate` x its pace, and clear the gradients."""
        self._steps += 1
        length = rate * (1 - _SMOOTHING**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        for name, tensor, values, moments in self._entries:
            assert tensor.grad is not None
            _update(values, tensor.grad.numpy().ravel(), moments, paces[name].ravel(), length)
            tensor.grad = None


@njit(cache=True, fastmath=FAST_MATH, error_model="numpy")
def _update(values: Floats, gradient: Floats, moments: Floats, pace: Floats, length: float) -> None:
    mean, square = moments[0], moments[1]
    for i in range(len(values)):
        mean[i] += np.float32(1 - _MOMENTUM) * (gradient[i] - mean[i])
        square[i] += np.float32(1 - _SMOOTHING) * (gradient[i] * gradient[i] - square[i])
        values[i] -= (
            np.float32(length) * pace[i] * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
        )
