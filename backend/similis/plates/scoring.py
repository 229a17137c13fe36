"""Score one response, and judge a session by its masks or by its screening plates."""

from collections.abc import Iterable
from typing import NamedTuple


class Score(NamedTuple):
    """`exact` is the paper's measure. `characters` is the share that is right and in place."""

    exact: bool
    ignoring_case: bool
    characters: float


def score(text: str, response: str) -> Score:
    """An empty response, which means that the reader saw nothing, is wrong."""
    in_place = sum(shown == read for shown, read in zip(text, response, strict=False))
    return Score(response == text, response.lower() == text.lower(), in_place / len(text))


def share_read(answers: Iterable[tuple[str, str]]) -> float | None:
    """The share of (text, response) pairs that match in either case, or None if there are none.

    This is the measure for checks, which must not hold a c read as C against anyone.
    """
    matches = [score(text, response).ignoring_case for text, response in answers]
    return sum(matches) / len(matches) if matches else None
