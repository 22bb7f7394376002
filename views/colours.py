"""Which of the stylesheet's colours (.c0 to .c9) an observer is drawn in."""

from collections import Counter
from collections.abc import Iterable

from ..scoring.tasks.entries import load_entries
from ..scoring.tasks.task import Task

COLOURS = 10
VISITOR = 2

# Shipped observers keep their colour on every page.
_FIXED = {
    "A": 0,
    "B": 1,
    "additive": 0,
    "pairwise": 1,
    "direct-loss": 3,
    "count": 6,
    "group-pairs": 5,
    "attribution-raw": 4,
    "attribution-calibrated": 7,
    "per-prompt": 8,
    "constant": 9,
    "thompson": 5,
    "random": 4,
    "greedy": 3,
    "attribution-guided": 8,
    "least-variance": 1,
    "best-of-random": 9,
    # The safety baselines outnumber the colours, so theirs differ within an access level.
    "neutral-probe": 0,
    "verdict-probe": 1,
    "full-width-probe": 3,
    "sae-probe": 4,
    "neutral-probe-risk": 5,
    "verdict-probe-risk": 6,
    "neutral-probe-severity": 7,
    "verdict-probe-severity": 8,
    "score-distribution": 3,
    "prompt-basic": 5,
    "prompt-detailed": 7,
    "prompt-ensemble": 8,
    "text": 6,
    "text-severity": 4,
    "severity": 3,
    "text-ridge": 6,
    "basic-prompt": 5,
    "detailed-prompt": 7,
    "confidence": 8,
    "cross-encoder": 5,
    "self-check": 7,
    "second-model": 1,
    "ngrams": 6,
    "word-overlap": 4,
    "first-order": 0,
    "lifted": 1,
    "first-order-along-lifted": 3,
    "lifted-along-first-order": 4,
    "first-order-along-gradient": 5,
    "lifted-along-gradient": 6,
    "matched-probe-along-gradient": 7,
    "ridge-probe": 0,
    "ridge-probe-along-gradient": 5,
    "difference-of-means": 1,
    "gradient": 4,
}


def colour_class(colour: int | None) -> str:
    return "c-ref" if colour is None else f"c{colour}"


def palette(names: Iterable[str]) -> dict[str, int]:
    """A colour for each observer. Pass a task's whole list, so that a filter recolours nothing."""
    chosen = {name: _FIXED.get(name, _FIXED.get(name.removesuffix("-severity"))) for name in names}
    uses = Counter(chosen.values())

    def least_used() -> int:
        colour = min(range(COLOURS), key=uses.__getitem__)
        uses[colour] += 1
        return colour

    return {name: least_used() if colour is None else colour for name, colour in chosen.items()}


def task_palette(task: Task) -> dict[str, int]:
    return palette(load_entries(task))
