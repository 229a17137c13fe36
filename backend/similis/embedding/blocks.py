"""Judgments laid out for the fused likelihood."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from similis.errors import SimilisError
from similis.judgments.arrays import MAX_REFERENCES, PAD, Judgments

BLOCK = 64


class Blocks(NamedTuple):
    """Judgments in blocks of 64 of one shape, so that SIMD lanes run across trials.

    Attributes
    ----------
    items
        (blocks, 9, 64) stimuli: the query, the chosen references best first, then the others.
    shape
        (blocks, 2): how many references were shown, and how many of them ranked.
    weight
        (blocks, 64), and 0 in the empty places of a shape's last block.
    session
        (blocks, 64): sessions numbered from 1, and 0 where unknown.
    """

    items: NDArray[np.int32]
    shape: NDArray[np.int32]
    weight: NDArray[np.float32]
    session: NDArray[np.int32]

    def part(self, index: int, parts: int) -> "Blocks":
        """One of `parts` nearly equal runs of blocks."""
        run = slice(len(self.items) * index // parts, len(self.items) * (index + 1) // parts)
        return Blocks(self.items[run], self.shape[run], self.weight[run], self.session[run])


def ranked_references(judgments: Judgments) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """References (N, 8) with the chosen ones first, and (N, 2) counts of shown and ranked."""
    references, choices = judgments.references, judgments.choices
    rank = np.where(references == PAD, np.int8(MAX_REFERENCES + 1), np.int8(MAX_REFERENCES))
    for place, column in enumerate(choices.T):
        rows = np.flatnonzero(column != PAD)
        rank[rows, column[rows]] = place
    order = np.argsort(rank, axis=1, kind="stable")
    ranked = np.take_along_axis(references, order, axis=1)
    shown, chosen = (references != PAD).sum(axis=1), (choices != PAD).sum(axis=1)
    faulty = (shown < 2) | (chosen < 1) | ((rank < MAX_REFERENCES).sum(axis=1) != chosen)
    faulty |= (ranked != PAD).cumprod(axis=1, dtype=np.int8).sum(axis=1) != shown
    if (faulty := faulty | (chosen > shown)).any():
        raise SimilisError(
            f"Judgment {faulty.argmax() + 1} needs two or more references, and one or more "
            "different choices among them."
        )
    # The last place of a full ranking is forced, and says nothing.
    return ranked, np.column_stack([shown, np.minimum(chosen, shown - 1)]).astype(np.int32)


class Layout(NamedTuple):
    """`blocks`, the row that each place (blocks, 64) came from or -1, and the mask (n,) of the
    `judged` stimuli, which alone the blocks number."""

    blocks: Blocks
    rows: NDArray[np.intp]
    judged: NDArray[np.bool_]


def make_blocks(judgments: Judgments, rng: np.random.Generator) -> Layout:
    """Shuffle one or more judgments into blocks, so that any run of blocks is a fair sample."""
    ranked, shapes = ranked_references(judgments)
    code = (shapes[:, 0] * MAX_REFERENCES + shapes[:, 1]).astype(np.uint8)
    shuffled = rng.permutation(len(judgments))
    groups = [shuffled[code[shuffled] == kind] for kind in np.unique(code)]
    filled = [np.append(group, np.full(-len(group) % BLOCK, PAD)) for group in groups]
    rows = np.concatenate(filled)
    rows = rows.reshape(-1, BLOCK)[rng.permutation(len(rows) // BLOCK)]

    items = np.empty((len(rows), 1 + MAX_REFERENCES, BLOCK), dtype=np.int32)
    items[:, 0] = judgments.query[rows]
    items[:, 1:] = ranked[rows].transpose(0, 2, 1).clip(0)
    judged = judgments.judged()
    if not judged.all():
        items = (judged.cumsum(dtype=np.int32) - 1).clip(0)[items]
    session = np.unique(np.append(judgments.session.clip(PAD), PAD), return_inverse=True)[1]
    weight = np.where(rows == PAD, np.float32(0), judgments.weight[rows])
    blocks = Blocks(items, shapes[rows[:, 0]], weight, session[rows].astype(np.int32))
    return Layout(blocks, rows, judged)
