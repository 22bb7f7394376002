"""Batches that shrink when memory runs out."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..scoring.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class OutOfMemory(InputError, MemoryError):
    """A message for the user, unless an outer Batcher can still shrink."""


class Batcher:
    """Calls a function on batches, halving their size for good whenever memory runs out.

    `advice` is what the user is told if one item does not fit; see `models.memory_advice`.
    """

    def __init__(self, size: int, advice: str = "Try a larger device.") -> None:
        self.size = max(1, size)
        self._advice = advice

    def map(
        self, items: Sequence[Item], compute: Callable[[Sequence[Item]], Result]
    ) -> list[Result]:
        """One result a batch, in order."""
        results: list[Result] = []
        start = 0
        while start < len(items):
            batch = items[start : start + self.size]
            try:
                results.append(compute(batch))
                start += len(batch)
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise OutOfMemory(
                        f"Memory ran out on a batch of one. {self._advice} Shorter prompts need "
                        "less. The finished parts are kept."
                    ) from None
                self.size = len(batch) // 2
        return results


def is_out_of_memory(error: BaseException) -> bool:
    """CUDA has an error class for it, but MPS and the CPU allocator only say so in words."""
    words = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")
    return isinstance(error, MemoryError) or any(word in str(error).lower() for word in words)
