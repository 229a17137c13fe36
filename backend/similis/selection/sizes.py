"""The strategies' names, and the counts of Roads & Love (2021) scaled to a study's size."""

import math
from typing import Literal, get_args

from similis.errors import SimilisError

Strategy = Literal["auto", "paper", "random"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)

REAL_TRIALS_PER_SESSION = 46
"""The paper's 50 trials a session, less its 4 catch trials."""

_PAPER_STIMULI = 50_000


def round_size(n_stimuli: int) -> int:
    """Trials to choose in a round: 2 sessions' worth at 20 images, the paper's 72 at 50,000."""
    sessions = math.ceil(72 * math.sqrt(n_stimuli / _PAPER_STIMULI))
    return REAL_TRIALS_PER_SESSION * max(2, sessions)


def neighbour_count(n_stimuli: int, references: int) -> int:
    """The neighbours that references come from: 500 at 50,000 images, and always a real choice."""
    scaled = round(500 * math.sqrt(min(1, n_stimuli / _PAPER_STIMULI)))
    return min(n_stimuli - 1, max(scaled, 2 * references))


def candidate_count(n_stimuli: int) -> int:
    """Candidates scored for each query: 10,000 at 50,000 images, and never under 1,000."""
    return min(10_000, max(1_000, n_stimuli // 5))


def usual_choose(references: int) -> int:
    """How many references are ranked unless the caller says: 2, or 1 of 2."""
    return min(2, references - 1)


def check_strategy(strategy: str) -> None:
    """Refuse a strategy that does not exist."""
    if strategy not in STRATEGIES:
        raise SimilisError(f"The strategy is one of {', '.join(STRATEGIES)}, not {strategy!r}.")


def check_trial_shape(n_stimuli: int, references: int, choose: int = 1) -> None:
    """Refuse an n-rank-k trial that cannot be shown."""
    if not 2 <= references <= 8:
        raise SimilisError(f"A trial has 2 to 8 references, not {references}.")
    if not 1 <= choose < references:
        raise SimilisError(
            f"Of {references} references, 1 to {references - 1} can be ranked, not {choose}."
        )
    if n_stimuli <= references:
        raise SimilisError(
            f"A trial with {references} references needs {references + 1} stimuli, "
            f"and there are only {n_stimuli}."
        )
