"""Uniformly random trials. NumPy only, since the web process draws them."""

import numpy as np
from numpy.typing import NDArray

from similis.judgments.arrays import Trials
from similis.selection.sizes import check_trial_shape


def random_trials(n_stimuli: int, count: int, references: int, rng: np.random.Generator) -> Trials:
    """`count` trials of distinct stimuli in random order, at a cost independent of `n_stimuli`."""
    check_trial_shape(n_stimuli, references)
    shown = np.empty((count, references + 1), dtype=np.int32)
    for slot in range(references + 1):
        shown[:, slot] = _draw_unused(n_stimuli, shown[:, :slot], rng)
    return Trials(shown[:, 0], shown[:, 1:])


def _draw_unused(
    n_stimuli: int, used: NDArray[np.int32], rng: np.random.Generator
) -> NDArray[np.int64]:
    """For each row, draw a rank among the unused stimuli and step it over the used ones."""
    drawn = rng.integers(n_stimuli - used.shape[1], size=len(used))
    for column in np.sort(used, axis=1).T:
        drawn += drawn >= column
    return drawn
