"""One member's state: where a fit begins, and what it ends with."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

TYPICAL_SCALE = 0.15
"""About the prior scale that Roads & Love (2021) start from and end with."""

TYPICAL_SPREAD = 0.35
"""Sessions of paid participants differ by about this much, in log sensitivity."""


@dataclass(frozen=True)
class Posterior:
    """`mean` and `sd` (n, d) of the positions, and the learned scales of `MemberRecord`."""

    mean: Floats
    sd: Floats
    prior_scale: Floats
    feature_gain: float = 0.0
    sensitivity_spread: float = 0.0
    clustering: tuple[float, ...] = ()

    def rows(self, rows: NDArray[np.bool_]) -> Self:
        """The same for some of the stimuli."""
        return replace(self, mean=self.mean[rows], sd=self.sd[rows])
