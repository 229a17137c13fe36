"""Score one response to a plate or mask."""

from typing import NamedTuple

PEOPLE = "people"
"""The reader under which all participants' answers go. No model may take this name."""


class Score(NamedTuple):
    """`exact` is the paper's measure. `characters` is the share that is right and in place."""

    exact: bool
    ignoring_case: bool
    characters: float


def score(text: str, response: str) -> Score:
    """An empty response, which means that the reader saw nothing, is wrong."""
    in_place = sum(shown == read for shown, read in zip(text, response, strict=False))
    return Score(response == text, response.lower() == text.lower(), in_place / len(text))
