"""Keeps a fit from shrinking its embedding while judgments are few.

A judgment measures a stimulus along its lines to the others. The diagonal bound takes those lines
as known, although uncertain stimuli leave them in doubt. So it is too sure of positions, and then
drops dimensions that it cannot yet fill. The correction of Thouless, Anderson and Palmer counts
only the known part of a line; it leaves the means' gradients as they are.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# In full, the correction would leave nothing to hold the embedding's size, which could then grow
# without end. So it is partial, and fades as the size nears that of published embeddings.
_STRENGTH = 0.65
_FULL_RADIUS, _FADE = 0.5, 0.25

BOUND_SHARE = 0.35
"""The correction's worth in the bound, as a share of its slope in log sd."""


def overcounted(draw: Floats, sd: Floats) -> Floats:
    """(d,): the share of each dimension's information to discount, given a posterior draw."""
    variance = draw.var(axis=0)
    doubt = np.minimum((sd**2).mean(axis=0) / variance, 1)
    fade = np.clip((1 - variance.sum() / _FULL_RADIUS**2) / _FADE, 0, 1)
    return np.asarray(_STRENGTH * fade * doubt, dtype=np.float32)
