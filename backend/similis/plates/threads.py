"""Run one function over many items, a few at a time."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def as_finished(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result]:
    """Results in the order in which they finish.

    An item starts only when another ends, so an error or Ctrl-C leaves no queue to work off.
    """
    waiting = iter(items)
    with ThreadPoolExecutor(threads) as pool:
        running = {pool.submit(function, item) for item in islice(waiting, threads)}
        while running:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                yield future.result()
            running |= {pool.submit(function, item) for item in islice(waiting, len(finished))}
