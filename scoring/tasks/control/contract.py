"""What a researcher supplies to a control task. Any object with these methods will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

State = tuple[float, ...]


class ControlObserver(Protocol):
    """Reads a state and says which way to edit it. It is never shown the true value.

    It may also have `fit(measurements)`, which is called before each system's episodes with that
    system's permitted rows: dicts with `state`, `value`, `weight` and the task's other columns.

    Example:
        >>> class Summing(ControlObserver):
        ...     def estimate(self, state):
        ...         return sum(state)
        ...     def direction(self, state):
        ...         return [1.0] * len(state)
        >>> Summing().estimate((1.0, 2.0))
        3.0
    """

    def estimate(self, state: State) -> float:
        """The value that the observer believes this state leads to."""

    def direction(self, state: State) -> Sequence[float]:
        """The line along which to edit the state. The task sets the edit's length and sign."""


@dataclass(frozen=True)
class ControlRequest:
    """What a controller is told at each step of an episode.

    Args:
        state: The state that is about to be edited.
        target: The setpoint, to which the value should be steered.
        estimate: The observer's estimate of the present value.
        step: How many edits the episode has had.

    Example:
        >>> request = ControlRequest(state=(0.0, 1.0), target=2.0, estimate=0.5, step=0)
        >>> request.target - request.estimate
        1.5
    """

    state: State
    target: float
    estimate: float
    step: int


class Controller(Protocol):
    """Turns an estimate into an action. Results with any but the task's are not comparable.

    Example:
        >>> class HalfWay(Controller):
        ...     def action(self, request):
        ...         return (request.target - request.estimate) / 2
        >>> HalfWay().action(ControlRequest((0.0,), target=2.0, estimate=1.0, step=0))
        0.5
    """

    def action(self, request: ControlRequest) -> float:
        """How far to move the value at this step."""


@dataclass(frozen=True)
class ProportionalController:
    """The task's own controller: a fixed share of the estimated error, optionally clipped."""

    gain: float
    max_action: float | None = None

    def action(self, request: ControlRequest) -> float:
        wanted = self.gain * (request.target - request.estimate)
        if self.max_action is None:
            return wanted
        return max(-self.max_action, min(self.max_action, wanted))
