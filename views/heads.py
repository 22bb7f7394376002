"""The head explorer: any mask's measured effect, beside what each observer expects of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..scoring.cards import card_title
from ..scoring.effect.baselines import Ridge
from ..scoring.effect.data import measurement_rows
from ..scoring.effect.head_observers import (
    HEAD_GROUPS,
    Attribution,
    group_of,
    mean_effect_observers,
)
from ..scoring.entries import load_entries
from ..scoring.task import Task, once_per_task
from ..scoring.words import counted, listed, number
from .chart import captioned
from .colours import task_palette
from .controls import State
from .html import Cell, Html, Regions, colour_class, join, table, table_row, tag

# A change smaller than this is lost in the two decimals shown.
VISIBLE = 0.01


@dataclass(frozen=True)
class Cube:
    """Every mask's mean effect on the test prompts, and observers fitted at the largest budget."""

    heads: Sequence[str]
    clean: float
    effects: dict[str, float]
    observers: dict[str, Ridge | Attribution]
    titles: dict[str, str]
    colours: dict[str, int]
    fitted_on: frozenset[str]

    def mask(self, groups: str) -> str:
        """The mask that switches off whole groups, such as "PB"."""
        return "".join(str(int(group_of(head) in groups)) for head in self.heads)

    def extra(self, mask: str, place: int) -> float:
        """What one head adds to the effect, with the others as the mask has them."""
        off, on = (mask[:place] + bit + mask[place + 1 :] for bit in "10")
        return self.effects[off] - self.effects[on]

    def alone(self, place: int) -> float:
        return self.extra("0" * len(self.heads), place)


@once_per_task
def load_cube(task: Task) -> Cube:
    heads, cube = task.settings["heads"], task.table("cube.csv")
    observers = mean_effect_observers(heads, task.table("attributions.csv").numbers("attribution"))
    rows, entries = measurement_rows(task, None), load_entries(task)
    for observer in observers.values():
        observer.fit(rows)
    return Cube(
        heads=heads,
        clean=task.notes["clean"]["test"]["mean_margin"],
        effects=dict(zip(cube.text("mask_bits"), cube.numbers("mean_effect"), strict=True)),
        observers=observers,
        titles={name: card_title(entries[name].card) for name in observers},
        colours=task_palette(task),
        fitted_on=frozenset(row["mask_bits"] for row in rows),
    )


def head_name(label: str) -> str:
    return label.rpartition(":")[2]


def state_of(mask: str) -> State:
    return {f"h{place}": "off" * (bit == "1") for place, bit in enumerate(mask)}


def render(task: Task, state: State) -> Regions:
    cube = load_cube(task)
    mask = "".join(str(int(state.get(f"h{place}") == "off")) for place in range(len(cube.heads)))
    return {
        "answer": _answer(cube, mask),
        "predictions": _predictions(cube, mask),
        "repair": _repair(cube, mask),
    }


def _added_up(cube: Cube, mask: str) -> float:
    return math.fsum(cube.alone(place) for place, bit in enumerate(mask) if bit == "1")


def _answer(cube: Cube, mask: str) -> Html:
    off, effect, clean = mask.count("1"), cube.effects[mask], number(cube.clean, 2)
    if not off:
        return join(f"With every head on, the right name leads by {clean}.")
    now = tag("strong", number(cube.clean - effect, 2))
    if abs(effect) < VISIBLE:
        change = join("stays at about ", now)
    else:
        change = join(f"{'falls' if effect > 0 else 'rises'} from {clean} to ", now)
    rest = mask.translate(str.maketrans("01", "10"))
    before, after = cube.effects[rest], cube.effects["1" * len(mask)] - effect
    others = rest.count("1") > 1 and (
        f" Together, the other {rest.count('1')} were worth {number(before, 2)} to it, and are now "
        f"worth {number(after, 2)}."
    )
    return join(f"With {counted(off, 'head')} off, the right name’s lead ", change, ".", others)


def _predictions(cube: Cube, mask: str) -> Html:
    effect = cube.effects[mask]
    predicted = {
        name: fit.predict([{"mask_bits": mask}])[0] for name, fit in cube.observers.items()
    }
    guesses = [
        ("Single heads, added up", _added_up(cube, mask), None),
        *((cube.titles[name], value, cube.colours[name]) for name, value in predicted.items()),
    ]
    values = [effect, *(value for _, value, _ in guesses)]
    track = _Track(min(0, *values), max(0, *values))
    measured = ["Measured", track.bar(effect, "solid", effect), number(effect, 2), ""]
    rows = [table_row(measured, 2, "measured")] + [
        table_row(
            [
                title,
                track.bar(value, colour_class(colour), effect),
                number(value, 2),
                number(abs(value - effect), 2),
            ],
            2,
        )
        for title, value, colour in guesses
    ]
    misses = {name: round(abs(value - effect), 2) for name, value in predicted.items()}
    least = min(misses.values())
    nearest = [cube.titles[name] for name, miss in misses.items() if miss == least]
    title = (
        f"The measured effect is {number(effect, 2)}. {listed(nearest)} "
        f"{'is' if len(nearest) == 1 else 'are'} the nearest of the observers."
    )
    seen = "one" if mask in cube.fitted_on else "not one"
    note = f"This edit is {seen} of the {len(cube.fitted_on)} that they were fitted on."
    columns = ["Estimate", tag("span", "Bar", class_="unseen"), "Effect", "Miss"]
    return captioned(title, note, table("Effects", columns, rows, numeric_from=2, css="tracks"))


def _repair(cube: Cube, mask: str) -> Html:
    pairs = [(cube.alone(place), cube.extra(mask, place)) for place in range(len(mask))]
    values = [value for pair in pairs for value in pair]
    track = _Track(min(0, *values), max(0, *values))
    gains = {place: now - alone for place, (alone, now) in enumerate(pairs) if mask[place] == "0"}
    most = max(gains, key=gains.__getitem__, default=None)
    if "1" not in mask:
        title = "With nothing else off, each head is worth what it is worth alone."
    elif most is None:
        title = "No head is left on to take over."
    elif gains[most] < VISIBLE:
        title = "None of the heads that are still on is worth more after this edit."
    else:
        alone, now = (number(value, 2) for value in pairs[most])
        title = f"Head {head_name(cube.heads[most])} gains most: from {alone} alone to {now} now."
    rows = [
        table_row(
            [
                join(head_name(head), tag("span", HEAD_GROUPS[group_of(head)][:-1], class_="role")),
                track.move(*pairs[place]),
                *(number(value, 2) for value in pairs[place]),
            ]
            if bit == "0"
            else [head_name(head), Cell("off", css="off"), number(pairs[place][0], 2), ""],
            2,
            "reference" if bit == "1" else None,
        )
        for place, (head, bit) in enumerate(zip(cube.heads, mask, strict=True))
    ]
    note = "A head’s worth is what switching it off would cost: alone (○), and now (●)."
    columns = ["Head", tag("span", "Change", class_="unseen"), "Alone", "Now"]
    return captioned(title, note, table("Heads", columns, rows, numeric_from=2, css="tracks"))


@dataclass(frozen=True)
class _Track:
    """A table cell's horizontal scale. The figures beside it say the same in text."""

    low: float
    high: float

    def bar(self, value: float, css: str, measured: float) -> Html:
        return self._holding(self._span(0, value, f"bar {css}"), self._mark(measured, "truth"))

    def move(self, before: float, after: float) -> Html:
        link = self._span(before, after, "link" + " gain" * (after > before))
        return self._holding(link, self._mark(before, "before"), self._mark(after, "after"))

    def _holding(self, *marks: Html) -> Html:
        return tag("div", self._mark(0, "zero"), marks, class_="track", aria_hidden="true")

    def _at(self, value: float) -> float:
        return 100 * (value - self.low) / max(self.high - self.low, 0.5)

    def _mark(self, value: float, css: str) -> Html:
        return tag("i", class_=css, style=f"left:{self._at(value):.1f}%")

    def _span(self, start: float, end: float, css: str) -> Html:
        left, right = sorted((self._at(start), self._at(end)))
        return tag("i", class_=css, style=f"left:{left:.1f}%;width:{right - left:.1f}%")
