"""The regions of a comparison, and the order in which its page and its report show them."""

from collections.abc import Callable, Iterable, Mapping

from ..html import Html, Regions, join, tag
from . import cases, pictures, results
from .view import View

_DRAW: Mapping[str, Callable[[View], Html]] = {
    "answer": results.answer,
    "warnings": results.warnings,
    "standings": results.standings,
    "orders": pictures.orders,
    "differences": results.differences,
    "meanings": results.meanings,
    "ties": results.ties,
    "curve": pictures.curve,
    "marker": pictures.marker,
    "map": pictures.winner_map,
    "disagreements": cases.disagreements,
    "slices": cases.slices,
}
# What a move of the budget redraws at once; what it may leave for a moment, while it is off the
# screen; and what its intervals then add to.
AT_ONCE = ("answer", "warnings", "standings", "marker")
WHEN_SEEN = ("orders", "differences", "meanings", "ties")
WITH_INTERVALS = ("answer", "warnings", "standings", "orders", "differences")


def draw(view: View, names: Iterable[str]) -> Regions:
    return {name: _DRAW[name](view) for name in names}


def evidence(view: View, pair_picker: Html | None = None) -> Html:
    """Everything under the answer."""

    def region(name: str) -> Html:
        return tag("div", _DRAW[name](view), data_region=name)

    return join(
        region("warnings"),
        region("curve"),
        region("standings"),
        tag("h2", "Can the data tell them apart?"),
        region("differences"),
        tag("h2", "Does the best predictor decide best?"),
        region("orders"),
        tag("h2", "What if attacks are rarer, or the budget changes?"),
        region("map"),
        tag("h2", "Which cases make the difference?"),
        pair_picker,
        region("disagreements"),
        region("slices"),
        tag("h2", "What does the budget mean?"),
        region("meanings"),
        tag("h2", "What about ties and missing scores?"),
        region("ties"),
    )
