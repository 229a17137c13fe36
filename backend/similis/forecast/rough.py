"""How fast judgments buy quality, from theory alone. NumPy only.

N judgments that each carry information I leave a coordinate of n stimuli in d dimensions with a
variance of nd / NI. Each similarity then has a relative error variance of 2 x 10**2 times that. So
the odds of quality, explained over unexplained variance, rise in a straight line with N.
"""

import math

from similis.embedding.kernel import BETA
from similis.errors import SimilisError
from similis.forecast.outlook import Needed, check_target, log_odds
from similis.selection.sizes import check_strategy

# Of a random 8-rank-2 trial on published embeddings of photographs.
_TYPICAL_INFORMATION = 2 * BETA**2
_TYPICAL_CONTRAST = 0.8

# The rest is measured in simulation: each strategy's slope at 6 dimensions as a multiple of the
# theory's, and the power of dimensions by which it grows.
_EFFICIENCY = {"random": (1.15, 0.0), "auto": (2.1, 0.35), "paper": (1.95, 0.3)}
_BLIND_JUDGMENTS = 0.4
"""For each coordinate, before any structure shows."""

_ROUGH_FACTOR = 2.0


def odds_per_judgment(
    dimensions: float,
    n_stimuli: int,
    strategy: str,
    information: float = _TYPICAL_INFORMATION,
    contrast: float = _TYPICAL_CONTRAST,
) -> float:
    """What one more judgment adds to the odds of quality.

    `information` is the trace of a random trial's Fisher information, and `contrast` the variance
    of similarities over their mean square.
    """
    check_strategy(strategy)
    at_six, power = _EFFICIENCY[strategy]
    efficiency = at_six * (min(dimensions, 12) / 6) ** power
    return float(efficiency * information * contrast / (2 * BETA**2 * n_stimuli * dimensions))


def rough_judgments(n_stimuli: int, dimensions: int, target: float, strategy: str) -> Needed:
    """The 8-rank-2 judgments that `target` takes without image features, within a factor of 2."""
    check_target(target)
    if not (9 <= n_stimuli <= 10**9 and 1 <= dimensions <= 1000):
        raise SimilisError(
            "A plan is for 9 to a billion images and 1 to 1,000 dimensions, "
            f"not {n_stimuli:,} and {dimensions:,}."
        )
    slope = odds_per_judgment(dimensions, n_stimuli, strategy)
    expected = _BLIND_JUDGMENTS * n_stimuli * dimensions + math.exp(log_odds(target)) / slope
    return Needed(*(round(expected * _ROUGH_FACTOR**power) for power in (0, -1, 1)))
