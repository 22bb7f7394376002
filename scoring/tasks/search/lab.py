"""One search: an observer measures masks one at a time, and then the rule picks an edit.

The same search runs against a measured cube and against a live model. Each is a `Lab`.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...core.uncertainty import TOLERANCE
from ...errors import quote
from ...storage.files import Json
from ..kinds import NewObserver
from ..observer import ObserverError, checked_numbers, function_of, listing_keys
from .time_limit import TimeIsUp, time_limit

# For one call of `choose`.
MOST_SECONDS = 20

Functions = Mapping[str, Any]


class Lab(ABC):
    """Where masks are measured, always on the fit prompts."""

    components: Sequence[str]

    @property
    @abstractmethod
    def attributions(self) -> Sequence[float]:
        """Each component's effect by attribution patching."""

    @abstractmethod
    def measure(self, mask: str, target: float) -> Json:
        """A mask's `measurement_row`."""

    @abstractmethod
    def hand_out(self, count: int, target: float, lots: random.Random) -> list[Json]:
        """The rows for an observer that does not choose, as on an effect board: the empty mask,
        the single components, then random masks. They have `prompt_effects` too."""

    @abstractmethod
    def candidates(self, measured: Sequence[str], lots: random.Random) -> Sequence[Json]:
        """The `query_row` of each mask that the rule may pick."""


class Measurements(list[Json]):
    """The rows measured so far, and what an observer may know before the first."""

    def __init__(self, lab: Lab, budget: int, seed: int, rows: Sequence[Json]) -> None:
        super().__init__(rows)
        self.components, self.budget, self.seed, self._lab = lab.components, budget, seed, lab

    @property
    def attributions(self) -> Sequence[float]:
        return self._lab.attributions


@dataclass(frozen=True)
class Found:
    """`predicted` holds each candidate's mean effect by mask, unless only losses were predicted."""

    measured: Sequence[str]
    chosen: str
    predicted: Mapping[str, float] | None


def query_row(mask: str) -> Json:
    return _row("query_id", mask, pool_id="pool_00")


def measurement_row(mask: str, effect: float, spread: float, loss: float) -> Json:
    figures = {"observed_mean_effect": effect, "observed_sd_effect": spread, "observed_loss": loss}
    return _row("measurement_id", mask, **figures)


def first_masks(components: int) -> list[str]:
    """The empty mask, and each component alone."""
    return ["0" * components, *(flipped("0" * components, place) for place in range(components))]


def flipped(mask: str, place: int) -> str:
    return f"{mask[:place]}{1 - int(mask[place])}{mask[place + 1 :]}"


def is_mask(value: object, components: int) -> bool:
    return isinstance(value, str) and len(value) == components and not value.strip("01")


def search(lab: Lab, fresh: NewObserver, target: float, budget: int, seed: int) -> Found:
    """`fresh` gives the observer as new, so that it remembers nothing of another search."""
    lots = random.Random(f"lots {seed}")
    with _seeded(seed):
        observer = fresh()
        if "predict_loss" not in observer:
            function_of(observer, "predict(queries)")  # before any measurement is spent
        rows: list[Json] = []
        if "choose" in observer:
            measured = []
            for _ in range(budget):
                measured.append(_ask(observer, Measurements(lab, budget, seed, rows), target))
                rows.append(listing_keys(lab.measure(measured[-1], target)))
        else:
            rows = listing_keys(lab.hand_out(budget, target, lots))
            measured = [row["mask_bits"] for row in rows]
        if "fit" in observer:
            _own(observer, "fit(measurements)")(Measurements(lab, budget, seed, rows))
        queries = lab.candidates(measured, lots)
        effects, misses = _predictions(observer, queries, target)
    masks = [row["mask_bits"] for row in queries]
    predicted = dict(zip(masks, effects, strict=True)) if effects else None
    return Found(measured, _pick(masks, misses, target, lots), predicted)


def _own(observer: Functions, signature: str) -> Any:
    """The function itself. `function_of` would hand it a plain list, and copy every row."""
    function_of(observer, signature)
    return observer[signature.partition("(")[0]]


def _ask(observer: Functions, known: Measurements, target: float) -> str:
    choose, width = _own(observer, "choose(measurements, target)"), len(known.components)
    when = f"measurement {len(known) + 1} of {known.budget}, aiming at {target:g}"
    try:
        with time_limit(MOST_SECONDS):
            mask = choose(known, target)
    except TimeIsUp:
        raise ObserverError(
            f"choose did not return within {MOST_SECONDS} seconds, for {when}. "
            "Look for a loop that never ends, or do slow work before the search begins."
        ) from None
    if not is_mask(mask, width):
        raise ObserverError(
            f"choose returned {quote(mask)} for {when}. Return mask_bits: a string of {width} "
            f"zeros and ones, such as {quote(first_masks(width)[1])}."
        )
    return str(mask)


def _predictions(
    observer: Functions, queries: Sequence[Json], target: float
) -> tuple[list[float], list[float]]:
    """Each query's predicted effect, if the observer gives one, and its predicted loss."""
    ids, copies = [row["query_id"] for row in queries], listing_keys(queries)

    def answers(signature: str, *more: float) -> list[float]:
        values = _own(observer, signature)(copies, *more)
        return list(checked_numbers(values, ids, signature.partition("(")[0]).values())

    effects = answers("predict(queries)") if "predict" in observer else []
    if "predict_loss" in observer:
        return effects, answers("predict_loss(queries, target)", target)
    return effects, [abs(effect - target) for effect in effects]


def _pick(masks: Sequence[str], misses: Sequence[float], target: float, lots: random.Random) -> str:
    """As on an effect board, a tie goes to doing nothing, then to the fewest components. What is
    left is settled by lot."""
    limit = min(misses) + TOLERANCE
    if abs(target) <= limit:
        return "0" * len(masks[0])
    tied = [mask for mask, miss in zip(masks, misses, strict=True) if miss <= limit]
    fewest = min(mask.count("1") for mask in tied)
    return lots.choice(sorted(mask for mask in tied if mask.count("1") == fewest))


def _row(key: str, mask: str, **more: object) -> Json:
    switches = {f"h{place}": int(bit) for place, bit in enumerate(mask)}
    return {key: f"mask_{mask}", "mask_bits": mask, "n_heads": mask.count("1"), **more, **switches}


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the generators that `random` and `numpy.random` share, and put them back afterwards."""
    import numpy as np

    plain, of_numpy = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(of_numpy)
