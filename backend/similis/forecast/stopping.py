"""When a study has converged, by the three measures of Roads & Love (2021)."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

STEADY_ROUNDS = 3
MEMBER_AGREEMENT = 0.95
CONSECUTIVE_AGREEMENT = 0.98
PROBE_GAIN = 0.05
QUALITY = 0.9


class Measures(NamedTuple):
    """One finished round: the judgments it fitted, its three measures and its forecast quality."""

    judgments: int
    probe_loss: float | None
    member_agreement: float | None
    consecutive_agreement: float | None
    quality: float | None


def has_converged(rounds: Sequence[Measures]) -> bool:
    """Whether more judgments would change little. `rounds` share their stimuli, oldest first.

    Members share most of their judgments, and so do consecutive rounds, so both can agree on a
    poor embedding. Hence probe loss is compared across a doubling of the judgments, which gains
    about as much as all further judgments could, and quality must be high as well. A study with
    one member or no probe trials goes by the measures that it has.
    """
    # A round that brought no new judgment agrees with the one before for no good reason.
    grown = [
        this
        for index, this in enumerate(rounds)
        if index == 0 or this.judgments > rounds[index - 1].judgments
    ]
    latest = grown[-STEADY_ROUNDS:]
    halfway = [each for each in grown[:-STEADY_ROUNDS] if 2 * each.judgments <= grown[-1].judgments]
    if not halfway or not all(map(_is_steady, latest)):
        return False
    now = [each.probe_loss for each in latest if each.probe_loss is not None]
    then = halfway[-1].probe_loss
    return not now or (then is not None and then - fmean(now) < PROBE_GAIN)


def _is_steady(measures: Measures) -> bool:
    return (
        (measures.member_agreement is None or measures.member_agreement >= MEMBER_AGREEMENT)
        and (measures.consecutive_agreement or 0) >= CONSECUTIVE_AGREEMENT
        and (measures.quality or 0) >= QUALITY
    )
