"""Long work as a generator of short steps, so that a browser can answer a slider between them."""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
# Yields the share of the work that is done, and returns the result.
Steps = Generator[float, None, T]


def finish(steps: Steps[T]) -> T:
    """Run every step, and return the result."""
    try:
        while True:
            next(steps)
    except StopIteration as done:
        result: T = done.value
        return result


def part_way(done: float, steps: Steps[T]) -> Steps[T]:
    """The steps as a small part of longer work, of which `done` is done.

    If that work is abandoned, the steps can still be resumed.
    """
    try:
        while True:
            next(steps)
            yield done
    except StopIteration as finished:
        result: T = finished.value
        return result
