"""A trial on its way into the database or out to the page."""

from dataclasses import dataclass


@dataclass(slots=True)
class Dealt:
    """The fields of a `Trial`. A session has fifty, and model instances would double its cost."""

    origin: str
    query: int
    references: list[int]
    round_number: int | None = None
    repeat: bool = False
    plate_id: int | None = None
    position: int = 0
