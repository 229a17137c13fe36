"""When a study has converged: its quality is high, and its embedding has stopped moving."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

QUALITY = 0.9
AGREEMENT = 0.95
FEWEST_JUDGMENTS = 500
"""About ten sessions. Fewer people may agree with one another by accident."""


class Measures(NamedTuple):
    """One finished round. Its `quality` is None where its forecast has a verdict."""

    judgments: int
    member_agreement: float | None
    consecutive_agreement: float | None
    quality: float | None


def has_converged(rounds: Sequence[Measures]) -> bool:
    """Whether the latest round is good enough to stop. `rounds` share their stimuli, oldest first.

    Quality decides, since it has been checked against held-out answers. The two agreements of Roads
    & Love (2021) can both be high for a poor embedding, but a low one shows a fit that went astray.
    """
    # A round that brought no new judgment agrees with the one before for no good reason.
    grown = [this for before, this in pairwise(rounds) if this.judgments > before.judgments]
    if not grown:
        return False
    latest = rounds[-1]
    return (
        latest.judgments >= FEWEST_JUDGMENTS
        and (latest.quality or 0) >= QUALITY
        and (latest.member_agreement is None or latest.member_agreement >= AGREEMENT)
        and (grown[-1].consecutive_agreement or 0) >= AGREEMENT
    )
