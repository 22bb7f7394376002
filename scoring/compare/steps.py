"""Long work as a generator of short steps, so that a browser can answer a slider between them."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

T = TypeVar("T")
Item = TypeVar("Item")
# Yields the share of the work that is done, and returns the result.
Steps = Generator[float, None, T]
# Cases handled in one step.
STEP = 1024


def mapped(
    function: Callable[[Item], T], items: Sequence[Item], step: int = 8 * STEP
) -> Steps[list[T]]:
    """The default step suits a function as quick as a look-up."""
    found: list[T] = []
    for start in range(0, len(items), step):
        found += map(function, items[start : start + step])
        yield 0.0
    return found


def finish(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as done:
        result: T = done.value
        return result
