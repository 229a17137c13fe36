"""Adam with a step length for each entry, which torch's optimisers cannot take."""

from collections.abc import Mapping

import numpy as np
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from similis.embedding.choice import FAST_MATH
from similis.embedding.knobs import K

Floats = NDArray[np.float32]


class Adam:
    """Kingma & Ba's (2015) optimiser over named, contiguous float32 tensors."""

    def __init__(self, parameters: Mapping[str, Tensor]) -> None:
        self._parameters = parameters
        self._values = {name: p.detach().numpy().reshape(-1) for name, p in parameters.items()}
        self._moments = {
            name: np.zeros((2, p.numel()), np.float32) for name, p in parameters.items()
        }
        self._steps = 0

    def step(self, rate: float, paces: Mapping[str, Floats]) -> None:
        """Move each entry by about `rate` x its pace, and clear the gradients."""
        self._steps += 1
        for name, parameter in self._parameters.items():
            assert parameter.grad is not None
            gradient = parameter.grad.numpy().reshape(-1)
            _update(
                self._values[name],
                gradient,
                self._moments[name],
                paces[name].reshape(-1),
                rate,
                self._steps,
                K.get("b1", 0.8),
                K.get("b2", 0.95),
            )
            parameter.grad = None


@njit(cache=True, fastmath=FAST_MATH, error_model="numpy")
def _update(
    value: Floats,
    gradient: Floats,
    moments: Floats,
    pace: Floats,
    rate: float,
    steps: int,
    b1: float,
    b2: float,
) -> None:
    length = np.float32(rate * np.sqrt(1 - b2**steps) / (1 - b1**steps))
    mean, square = moments[0], moments[1]
    for i in range(len(value)):
        mean[i] += np.float32(1 - b1) * (gradient[i] - mean[i])
        square[i] += np.float32(1 - b2) * (gradient[i] * gradient[i] - square[i])
        value[i] -= length * pace[i] * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
