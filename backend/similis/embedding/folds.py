"""Splits judgments into twentieths that stay the same as a study grows."""

import zlib

import numpy as np
from numpy.typing import NDArray

from similis.judgments.arrays import Judgments

FOLDS = 20


def assign_folds(judgments: Judgments) -> NDArray[np.uint8]:
    """Each judgment's fold, from the names of its query and its set of references alone.

    So a resumed member never meets its held-out trials in training, whatever is added or
    reordered, and every repeat of a trial falls on the same side.
    """
    checksums = [zlib.crc32(name.encode(errors="surrogatepass")) for name in judgments.stimuli]
    # Padding indexes the last entry, which adds nothing.
    keys = np.append(_mix(np.array(checksums, dtype=np.uint64) + np.uint64(1)), np.uint64(0))
    content = _mix(keys[judgments.query])
    for column in judgments.references.T:
        content += keys[column]
    return (_mix(content) % np.uint64(FOLDS)).astype(np.uint8)


def _mix(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
