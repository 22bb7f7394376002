"""The pickers and sliders of a live view. Their values are its state, and go in its address."""

from collections.abc import Mapping
from dataclasses import dataclass

State = Mapping[str, str]


@dataclass(frozen=True)
class Control:
    """One choice among `options`, a map from value to label."""

    name: str
    label: str
    options: Mapping[str, str]
    default: str
    slider: bool = False

    def value(self, state: State) -> str:
        """The state's value for this control; the default for one that it doesn't offer."""
        given = state.get(self.name, self.default)
        return given if given in self.options else self.default
