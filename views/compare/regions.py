"""The regions of a comparison. Each is the macro of its name in templates/compare/regions.html."""

from collections.abc import Callable, Iterable, Mapping

from ..rendering import Regions, macros
from . import pictures, tables
from .view import ReportView

# What each macro needs besides the view.
REGIONS: Mapping[str, Callable[[ReportView], tables.Context] | None] = {
    "answer": tables.answer,
    "warnings": None,
    "standings": tables.standings,
    "orders": pictures.orders,
    "differences": tables.differences,
    "meanings": tables.meanings,
    "ties": None,
    "curve": pictures.curve,
    "marker": pictures.marker,
    "map": pictures.winner_map,
    "pair": None,
    "disagreements": None,
    "slices": tables.slices,
}


def draw(view: ReportView, names: Iterable[str] = REGIONS) -> Regions:
    drawn = {}
    for name in names:
        context = REGIONS[name]
        macro = getattr(macros("compare/regions.html"), name)
        drawn[name] = macro(view, **(context(view) if context else {}))
    return drawn
