"""Where the loop gets estimates and directions: a researcher's observer, checked, or the oracle."""

import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ...errors import quote
from ..observer import ObserverError, detail
from .contract import ControlObserver, State
from .design import Episode
from .system import System

Gradients = Callable[[Sequence[str], Sequence[State]], list[State]]


class Sensor(Protocol):
    def estimates(
        self, episodes: Sequence[Episode], states: Sequence[State], step: int
    ) -> list[float]: ...

    def directions(
        self, episodes: Sequence[Episode], states: Sequence[State], step: int
    ) -> list[State]: ...


@dataclass(frozen=True)
class OracleSensor:
    """Knows the true value, and its gradient at the present state."""

    system: System
    gradients: Gradients

    def estimates(
        self, episodes: Sequence[Episode], states: Sequence[State], step: int
    ) -> list[float]:
        readings = self.system.read([episode.input for episode in episodes], states)
        return [reading.value for reading in readings]

    def directions(
        self, episodes: Sequence[Episode], states: Sequence[State], step: int
    ) -> list[State]:
        return self.gradients([episode.input for episode in episodes], states)


@dataclass(frozen=True)
class ObserverSensor:
    """Shows an observer the state and nothing else, and names the step when it misbehaves."""

    observer: ControlObserver

    def estimates(
        self, episodes: Sequence[Episode], states: Sequence[State], step: int
    ) -> list[float]:
        return [
            checked_number(self.observer, "estimate", state, place(episode, step))
            for episode, state in zip(episodes, states, strict=True)
        ]

    def directions(
        self, episodes: Sequence[Episode], states: Sequence[State], step: int
    ) -> list[State]:
        return [
            self._direction(state, place(episode, step))
            for episode, state in zip(episodes, states, strict=True)
        ]

    def _direction(self, state: State, where: str) -> State:
        answer = call(self.observer, "direction", state, where)
        wanted = f"Return {len(state)} finite numbers, one for each of the state's."
        try:
            if isinstance(answer, str | bytes | Mapping | set):
                raise TypeError
            numbers = tuple(map(_number, answer))
        except (TypeError, ValueError, OverflowError):
            raise ObserverError(f"direction returned {quote(answer)} {where}. {wanted}") from None
        if len(numbers) != len(state):
            raise ObserverError(f"direction returned a vector of {len(numbers)} {where}. {wanted}")
        return numbers


def place(episode: Episode, step: int) -> str:
    return f"at step {step} of episode {episode.episode_id}"


def call(owner: object, method: str, argument: object, where: str) -> Any:
    """Call a method of the researcher's, turning whatever it raises into a message."""
    function = getattr(owner, method, None)
    if not callable(function):
        raise ObserverError(
            f"{method}() is needed {where}, but is not defined. Define it; "
            "on the command line, a class that has it is given as FILE.py:NAME."
        )
    try:
        return function(argument)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if frame.filename == frames[0].filename]
        line = own[-1].lineno if own else None
        on_line = f" on line {line}," if line else ""
        raise ObserverError(
            f"{method} raised {type(error).__name__}{on_line} {where}: {detail(error)}", line
        ) from error


def checked_number(owner: object, method: str, argument: object, where: str) -> float:
    answer = call(owner, method, argument, where)
    if answer is None:
        raise ObserverError(f"{method} returned None {where}. Is a return missing?")
    try:
        return _number(answer)
    except (TypeError, ValueError, OverflowError):
        raise ObserverError(
            f"{method} returned {quote(answer)} {where}. Return one finite number."
        ) from None


def _number(answer: Any) -> float:
    if isinstance(answer, str | bytes) or getattr(answer, "ndim", 0) > 0:
        raise TypeError
    if not math.isfinite(number := float(answer)):
        raise ValueError
    return number
