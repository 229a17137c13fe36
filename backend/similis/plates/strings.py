"""The two-character strings that plates show, and the tasks that they fall into."""

import string
from enum import StrEnum

CHARACTERS = "".join(c for c in string.digits + string.ascii_letters if c not in "lIJO")
"""Letters and digits, less four that pass for others."""

STRINGS = tuple(
    first + second
    for first in CHARACTERS
    for second in CHARACTERS
    if not (first == "0" and second.isdigit())
)


class Task(StrEnum):
    """What a reader is told to look for: a number from 10 to 99, or letters and digits."""

    NUMERIC = "numeric"
    ALPHANUMERIC = "alphanumeric"


def task_of(text: str) -> Task:
    """The task that a plate showing `text` belongs to."""
    return Task.NUMERIC if text.isdigit() else Task.ALPHANUMERIC


def strings_of(task: Task | None) -> tuple[str, ...]:
    """The strings of one task, or of both."""
    return tuple(text for text in STRINGS if task in (None, task_of(text)))
