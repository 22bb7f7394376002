"""The predictions file of a search task: what each search measured, predicted and chose."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import InputError, quote
from ...storage.files import Json
from ...tables import Table, read_own_table, write_csv
from ..effect.kind import LARGEST_EFFECT
from ..entries import load_entries
from ..predictions import format_problems
from ..task import Task, predictions_name
from .data import checked_masks, seeded_aims
from .lab import Found, is_mask

SEARCHES_FORMAT = "observerbench.effect_searches.v1"
DECIMALS = 4
_TEXT_COLUMNS = ("measured_masks", "chosen_mask", "predicted_effects")


@dataclass(frozen=True)
class Search:
    """`predicted` holds the mean effect of each checked mask; nothing if losses were predicted."""

    seed: int
    target: float
    measured: Sequence[str]
    chosen: str
    predicted: Sequence[float] = ()

    @classmethod
    def of(cls, task: Task, seed: int, target: float, found: Found) -> "Search":
        known = found.predicted
        effects = [round(known[mask], DECIMALS) for mask in checked_masks(task)] if known else []
        return cls(seed, target, found.measured, found.chosen, effects)

    def row(self) -> Json:
        return {
            "schema_version": SEARCHES_FORMAT,
            "seed": self.seed,
            "target": self.target,
            "measured_masks": " ".join(self.measured),
            "chosen_mask": self.chosen,
            "predicted_effects": " ".join(map(repr, self.predicted)),
        }


def searches_csv(searches: Sequence[Search]) -> bytes:
    rows = [search.row() for search in searches]
    return write_csv(list(rows[0]), rows)


def read_searches(task: Task, table: Table) -> list[Search]:
    """One search for each of the task's seeds, in their order."""
    if not table.has("chosen_mask"):
        raise InputError(
            f"{table.name} holds no searches: it has no chosen_mask column. On {task.name} an "
            "observer chooses its measurements, so run it with `observerbench run --observer`, "
            "and score the predictions.csv that this writes."
        )
    aims, problems, found = seeded_aims(task), format_problems(table, (SEARCHES_FORMAT,)), {}
    numbers = zip(table.row_numbers, table.numbers("seed"), table.numbers("target"), strict=True)
    texts = zip(*map(table.text, _TEXT_COLUMNS), strict=True)
    for (row, seed, target), (measured, chosen, predicted) in zip(numbers, texts, strict=True):
        if seed not in aims or abs(target - aims[int(seed)]) > 1e-3:
            problems.append(f"Row {row}: this task has no seed {seed:g} that aims at {target:g}.")
        elif seed in found:
            problems.append(f"Row {row}: seed {seed:g} is there twice. Keep one.")
        else:
            # A list that starts with a minus sign is written behind an apostrophe, as a formula is.
            effects = list(map(_number, predicted.removeprefix("'").split()))
            found[seed] = Search(int(seed), aims[int(seed)], measured.split(), chosen, effects)
            problems += [f"Row {row}: {fault}" for fault in _faults(task, found[seed])]
    if absent := [seed for seed in aims if seed not in found]:
        problems.insert(
            0, f"{len(absent)} of its {len(aims)} seeds have no row, first {absent[0]}."
        )
    if len({bool(search.predicted) for search in found.values()}) > 1:
        problems.append("Only some rows have predicted_effects. Give them in all, or in none.")
    if problems:
        raise InputError(f"{table.name} can't be scored.", problems)
    return [found[seed] for seed in aims]


def saved_searches(task: Task, entry: str, budget: int) -> list[Search]:
    data = load_entries(task)[entry].files[budget]
    return read_searches(task, read_own_table(data, predictions_name(budget)))


def _faults(task: Task, search: Search) -> list[str]:
    width, checked = len(task.settings["heads"]), len(checked_masks(task))
    faults = [
        f"{quote(mask)} is not a mask of {width} zeros and ones. A spreadsheet drops leading zeros."
        for mask in dict.fromkeys([search.chosen, *search.measured])
        if not is_mask(mask, width)
    ][:1]
    if len(search.measured) > (most := max(task.measurement_budgets)):
        faults.append(f"it measured {len(search.measured):,} masks; the largest budget is {most}.")
    usable = all(abs(effect) <= LARGEST_EFFECT for effect in search.predicted)
    if not usable or len(search.predicted) not in (0, checked):
        faults.append(f"predicted_effects must be {checked} numbers within ±1e100, or be empty.")
    return faults


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")
