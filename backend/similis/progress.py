"""How long computations tell their caller how far they are."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the amount done and the total."""


def silent(done: int, total: int) -> None:
    """The default `Progress`, which reports to no one."""
