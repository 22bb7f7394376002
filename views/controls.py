"""The pickers and sliders of a live view. Their values are its state, and go in its address."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .html import Html, tag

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

    def __html__(self) -> Html:
        if not self.slider:
            options = [
                tag("option", label, value=value, selected=value == self.default)
                for value, label in self.options.items()
            ]
            field = tag("select", options, name=self.name, id=self.name)
            return tag("div", tag("label", self.label, for_=self.name), field, class_="control")
        # The slider moves over the options' positions; static/state.mjs reads the list.
        stops = [
            tag("option", value=i, data_value=v, data_label=text)
            for i, (v, text) in enumerate(self.options.items())
        ]
        return tag(
            "div",
            tag("label", self.label, for_=self.name),
            tag("span", self.options[self.default], class_="readout", data_readout=self.name),
            tag(
                "input",
                type="range",
                name=self.name,
                id=self.name,
                min=0,
                max=len(stops) - 1,
                value=list(self.options).index(self.default),
                data_stops=f"{self.name}-stops",
            ),
            tag("datalist", stops, id=f"{self.name}-stops"),
            class_="control slider",
        )


def defaults(controls: Sequence[Control]) -> dict[str, str]:
    return {control.name: control.default for control in controls}
