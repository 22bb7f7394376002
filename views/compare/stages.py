"""The Compare page's slow work, run a few milliseconds at a time between a slider's moves."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ...scoring.core.steps import Steps
from ..rendering import Regions

# A slider waits at most this long, and one step more.
_SLICE_SECONDS = 0.003


@dataclass(frozen=True)
class Stage:
    """The regions that it `fills` have nothing to show without it. It imports `library`."""

    doing: str
    fills: Sequence[str]
    steps: Callable[[], Steps[Regions]]
    library: str | None = None


@dataclass(frozen=True)
class Progress:
    """`doing` is None once all is done. The next step imports `library`, if there is one."""

    doing: str | None
    done: float = 0
    regions: Regions = field(default_factory=dict)
    library: str | None = None


class Work:
    """Stages in order, after some regions that were only put off."""

    def __init__(self, stages: Sequence[Stage] = (), put_off: Callable[[], Regions] = dict) -> None:
        self._left = list(stages)
        self._steps = _run(self._left, put_off)

    @property
    def awaited(self) -> list[str]:
        return [name for stage in self._left for name in stage.fills]

    def advance(self) -> Progress:
        deadline = time.monotonic() + _SLICE_SECONDS
        for progress in self._steps:
            if progress.regions or progress.library or time.monotonic() > deadline:
                return progress
        return Progress(None)


def _run(left: list[Stage], put_off: Callable[[], Regions]) -> Iterator[Progress]:
    yield Progress("Drawing the tables", 0, put_off())
    while left:
        stage = left[0]
        yield Progress(stage.doing, library=stage.library)
        steps = stage.steps()
        try:
            while True:
                yield Progress(stage.doing, next(steps))
        except StopIteration as finished:
            del left[0]
            yield Progress(stage.doing, 1, finished.value)
