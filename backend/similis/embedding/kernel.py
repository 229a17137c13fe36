"""The similarity kernel for whole arrays, in NumPy alone, so that the web process may use it.

`choice.similarity` is the same function for compiled loops.
"""

import numpy as np
from numpy.typing import NDArray

BETA = 10.0


def similarity_at(distances: NDArray[np.float32]) -> NDArray[np.float32]:
    """exp(-10 x distance)."""
    return np.asarray(np.exp(np.float32(-BETA) * distances))
