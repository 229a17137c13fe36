"""A forecast as plain JSON, and what it says of a target. NumPy only.

Quality is the Pearson correlation between the fitted similarities and those that unlimited
judgments would give.
"""

import math
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from similis.errors import SimilisError


class Point(TypedDict):
    """The quality expected at a total number of judgments, within a 90% interval."""

    judgments: int
    quality: float
    low: float
    high: float


class Forecast(TypedDict):
    """The embedding as it is `now`, and a rising `curve` that starts there."""

    now: Point
    curve: list[Point]


class Needed(NamedTuple):
    """Further judgments, within a 90% interval."""

    expected: int
    low: int
    high: int


def judgments_needed(forecast: Forecast, target: float) -> Needed:
    """How many more judgments would bring quality to `target`; 0 once it is reached."""
    check_target(target)
    totals = np.log([point["judgments"] for point in forecast["curve"]])
    wanted = log_odds(target)

    def more(line: Literal["quality", "low", "high"]) -> int:
        odds = log_odds([point[line] for point in forecast["curve"]])
        # Past the end of the curve, error falls in inverse proportion to judgments.
        total = np.interp(wanted, odds, totals) + max(0, wanted - odds[-1])
        return max(0, round(math.exp(total)) - forecast["now"]["judgments"])

    return Needed(more("quality"), more("high"), more("low"))


def check_target(target: float) -> None:
    """Refuse a quality that no study could reach or miss."""
    if not 0 < target < 1:
        raise SimilisError(f"A target quality lies between 0 and 1, such as 0.9, not {target}.")


def log_odds(quality: ArrayLike) -> NDArray[np.float64]:
    """Log of explained over unexplained variance, which grows about as log judgments does."""
    explained = np.square(np.clip(quality, 1e-6, 1 - 1e-9), dtype=np.float64)
    return np.asarray(np.log(explained / (1 - explained)))


def quality_of(odds: ArrayLike) -> NDArray[np.float64]:
    """The inverse of `log_odds`."""
    return np.asarray((1 + np.exp(np.negative(odds))) ** -0.5)
