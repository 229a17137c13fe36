"""Finds sets of stimuli that were never shown together, and so were never compared."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from similis.array_types import Indexes
from similis.judgments.arrays import PAD, Trials


def unlinked_sets(trials: Trials, n_stimuli: int) -> list[Indexes]:
    """The sets of stimuli that trials compare only among themselves, largest first, if several.

    Stimuli that a few trials have only just reached make no set: one needs a trial a stimulus.
    """
    rows, places = np.nonzero(trials.references != PAD)
    ends = trials.query[rows], trials.references[rows, places]
    graph = sparse.coo_array((np.ones(len(rows), dtype=bool), ends), shape=(n_stimuli,) * 2)
    count, part = connected_components(graph, directed=False)
    sizes = np.bincount(part)
    settled = np.flatnonzero(np.bincount(part[trials.query], minlength=count) >= sizes)
    if len(settled) < 2:
        return []
    order = np.argsort(part, kind="stable")
    sets = np.split(order, sizes.cumsum()[:-1])
    return sorted((sets[each] for each in settled), key=len, reverse=True)
