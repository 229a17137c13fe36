"""The array types that the library's signatures share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indexes = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
