"""A forecast as plain JSON, and what it says of a target. NumPy only.

Quality is the Pearson correlation between the reported similarities and those that unlimited
judgments would give.
"""

import math
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from similis.array_types import Doubles
from similis.errors import SimilisError

Verdict = Literal["chance", "unlinked"]

_MEANINGS = (
    (0.98, "Even small differences between pairs can be trusted."),
    (0.95, "That is enough to order pairs, and to compare with networks or brain data."),
    (0.9, "That is enough for a map, clusters and correlations, but close pairs may yet swap."),
    (0.7, "The broad groups are right, but single similarities are rough."),
    (0.0, "It is too early to draw conclusions."),
)


class Point(TypedDict):
    """The quality expected at a total number of judgments, within a 90% interval."""

    judgments: int
    quality: float
    low: float
    high: float


class Forecast(TypedDict):
    """The embedding as it is `now`, and a rising `curve` that starts there.

    `neighbours` is the share of a stimulus's true nearest neighbours that the model has found.
    Where more of the same judgments cannot be priced there is no curve, but a `verdict`. The `note`
    puts that, or else the meaning of the quality, in words.
    """

    now: Point
    curve: list[Point]
    neighbours: float
    verdict: Verdict | None
    note: str


class Needed(NamedTuple):
    """Further judgments, within a 90% interval."""

    expected: int
    low: int
    high: int


def judgments_needed(forecast: Forecast, target: float) -> Needed | None:
    """How many more judgments would bring quality to `target`: 0 once it is reached, and None
    where the forecast has a verdict."""
    check_target(target)
    if not forecast["curve"]:
        return None
    totals = np.log([point["judgments"] for point in forecast["curve"]])
    wanted = log_odds(target)

    def more(line: Literal["quality", "low", "high"]) -> int:
        odds = log_odds([point[line] for point in forecast["curve"]])
        # Past the end of the curve, error falls in inverse proportion to judgments.
        total = np.interp(wanted, odds, totals) + max(0, wanted - odds[-1])
        return max(0, round(math.exp(total)) - forecast["now"]["judgments"])

    return Needed(more("quality"), more("high"), more("low"))


def quality_after(forecast: Forecast, more: int) -> Point | None:
    """What `more` judgments would bring, or None where the forecast has a verdict."""
    if not (curve := forecast["curve"]):
        return None
    total, totals = forecast["now"]["judgments"] + more, [point["judgments"] for point in curve]
    lines = np.array([(point["quality"], point["low"], point["high"]) for point in curve]).T
    odds = [np.interp(np.log(max(total, 1)), np.log(totals), log_odds(line)) for line in lines]
    quality, low, high = quality_of(odds).tolist()
    return Point(judgments=total, quality=quality, low=low, high=high)


def meaning_of(quality: float) -> str:
    """What an embedding of that quality is good for."""
    return next(words for least, words in _MEANINGS if round(quality, 2) >= least)


def check_target(target: float) -> None:
    """Refuse a quality that no study could reach or miss."""
    if not 0 < target < 1:
        raise SimilisError(f"A target quality lies between 0 and 1, such as 0.9, not {target}.")


def log_odds(quality: ArrayLike) -> Doubles:
    """Log of explained over unexplained variance, which grows about as log judgments does."""
    explained = np.square(np.clip(quality, 1e-6, 1 - 1e-9), dtype=np.float64)
    return np.asarray(np.log(explained / (1 - explained)))


def quality_of(odds: ArrayLike) -> Doubles:
    """The inverse of `log_odds`."""
    return np.asarray((1 + np.exp(np.negative(odds))) ** -0.5)
