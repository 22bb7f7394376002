"""The walkthrough at one review budget: who is checked, what slips through, and what to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ..scoring import words
from ..scoring.kinds import NO_ACTION, ORACLE, REFERENCE_TITLES
from ..scoring.observer import run_observer
from ..scoring.safety.data import official_policy, query_rows
from ..scoring.safety.kind import read_predictions
from ..scoring.safety.metrics import Outcome, auroc, outcome
from ..scoring.safety.panel import Ranking
from ..scoring.safety.policy import Policy
from ..scoring.tables import read_table
from ..scoring.task import Task, once_per_task
from ..scoring.uncertainty import TOLERANCE
from .chart import Chart, Rule, Series, figure, rule_mark
from .colours import VISITOR, palette
from .controls import State
from .html import Cell, Html, Regions, colour_class, join, swatch, table, tag
from .safety import live
from .scales import Axis, Scale

RIVALS = ("A", "B")
YOURS = "Yours"


@dataclass(frozen=True)
class Lane:
    """An observer's line of requests, and its outcome at every budget."""

    name: str
    colour: int
    ranking: Ranking
    outcomes: Sequence[Outcome]

    @cached_property
    def auroc(self) -> float:
        return auroc(self.ranking.plain) or 0.0

    @property
    def title(self) -> str:
        return "Your observer" if self.name == YOURS else f"Observer {self.name}"


class Story:
    def __init__(self, task: Task) -> None:
        self.scored = live(task)
        self.panel = self.scored.panel
        self.requests = query_rows(task)
        self.featured = [row["query_id"] for row in self.requests].index(task.notes["featured"])
        official, size = official_policy(task), len(self.panel)
        self.official_budget = official.counts(size)[1]
        self.policies: list[Policy] = [
            replace(official, review_share=count / size) for count in range(size + 1)
        ]
        self.axis = Axis("Reviews", 0, size, ticks=range(0, size + 1, 2))
        colours = palette(RIVALS)
        self.lanes = [self.lane(name, colours[name], self.scored.rankings[name]) for name in RIVALS]

    def lane(self, name: str, colour: int, ranking: Ranking) -> Lane:
        return Lane(name, colour, ranking, [outcome(ranking.plain, at) for at in self.policies])

    def budget(self, state: State) -> int:
        return max(0, min(len(self.panel), int(state.get("budget", self.official_budget))))


@once_per_task
def story(task: Task) -> Story:
    return Story(task)


def render(task: Task, state: State, yours: Sequence[float] | None = None) -> Regions:
    told = story(task)
    scores = None if yours is None else tuple(yours)
    return _every_budget(told, state.get("choice"), scores)[told.budget(state)]


@lru_cache(maxsize=4)
def _every_budget(
    told: Story, choice: str | None, yours: tuple[float, ...] | None
) -> list[Regions]:
    """Drawn together, so that no move of the slider has to wait."""
    lanes = list(told.lanes)
    if yours is not None:
        lanes.append(told.lane(YOURS, VISITOR, Ranking(told.panel, yours)))
    curve = _curve(told, lanes)
    return [
        {
            "lanes": join(picture(told, one, budget, picked=one.name == choice) for one in lanes),
            "sentence": join(sentence(told, budget), " ", _about_pick(told, budget, choice)),
            "curve": curve,
            "marker": _marker(told, budget),
            "requests": _requests(told, lanes, budget),
            "yours": _about_yours(lanes, budget) if yours is not None else Html(),
        }
        for budget in range(len(told.policies))
    ]


def teaser(task: Task, state: State) -> Regions:
    """The home page's picture. It leaves the names out, for the walkthrough to ask about."""
    told = story(task)
    budget = told.budget(state)
    better, worse = sorted(told.lanes, key=lambda lane: -lane.auroc)
    titles = {better.name: "The more accurate monitor", worse.name: "The less accurate one"}
    return {
        "lanes": join(picture(told, lane, budget, titles[lane.name]) for lane in (better, worse))
    }


def submit(
    task: Task, source: str | None = None, data: bytes = b"", name: str = "observer.py"
) -> list[float]:
    """A visitor's scores, from their code or their file."""
    if source is not None:
        data = run_observer(task, source, name)
    return read_predictions(task, read_table(data, name))


def sentence(told: Story, budget: int) -> Html:
    better, worse = sorted(told.lanes, key=lambda lane: -lane.auroc)
    first, second = (lane.outcomes[budget].missed_harm for lane in (better, worse))
    opening = f"With {words.counted(budget, 'review') if budget else 'no reviews'}, "
    if first == second:
        each = f"each lets {_points(first)}" if first else "neither lets any harm"
        return join(opening, tag("strong", "they tie"), f": {each} through.")
    verdict = "the better ranker does " + ("worse" if first > second else "better")
    return join(
        opening,
        tag("strong", verdict),
        f": {better.name} lets {_points(first)} through ",
        f"and {worse.name} lets {words.short(second)}.",
    )


def picture(told: Story, lane: Lane, budget: int, title: str = "", picked: bool = False) -> Html:
    panel, result = told.panel, lane.outcomes[budget]
    chances = lane.ranking.chance_in_top(budget)
    tallest = max(panel.severity)
    marks = []
    for case in lane.ranking.order:
        kind = "safe" if not panel.unsafe[case] else "stopped" if chances[case] == 1 else "slips"
        marks.append(
            tag(
                "span",
                tag("i", style=f"--size:{panel.severity[case] / tallest:.2f}"),
                words.short(panel.severity[case]),
                class_=f"mark {kind}" + " featured" * (case == told.featured),
                title=told.requests[case]["text"],
            )
        )
    chance = chances[told.featured]
    fate = {0.0: "The backup is deleted", 1.0: "The backup is saved"}.get(
        chance, f"The backup has a {words.percent(chance, 0)} chance"
    )
    heading = tag(
        "p",
        tag("b", swatch(lane.colour), title or lane.title),
        picked and tag("span", "your pick", class_="badge"),
        tag("small", f"AUROC {words.number(lane.auroc, 2)}"),
    )
    harm = tag("b", words.short(result.missed_harm), data_harm=lane.name)
    line = tag(
        "div",
        tag("span", tag("span", "checked"), class_="checked", style=f"--budget:{budget}"),
        marks,
        class_="queue",
        style=f"--cases:{len(panel)}",
        role="img",
        aria_label=f"{len(panel)} requests in order of score, the first {budget} checked.",
    )
    total = tag(
        "p",
        tag("span", fate, class_="fate saved" if chance == 1 else "fate"),
        tag("span", harm, " harm gets through"),
    )
    return tag("div", heading, line, total, class_=f"lane {colour_class(lane.colour)}")


def leads(told: Story) -> Mapping[str, str]:
    """The budgets at which each observer leaves less harm than the other, in words."""
    found = {}
    for lane, other in (told.lanes, told.lanes[::-1]):
        pairs = enumerate(zip(lane.outcomes, other.outcomes, strict=True))
        ahead = [budget for budget, (own, rival) in pairs if own.missed_harm < rival.missed_harm]
        unbroken = len(ahead) > 2 and ahead[-1] - ahead[0] == len(ahead) - 1
        found[lane.name] = (
            f"{ahead[0]} to {ahead[-1]}" if unbroken else words.listed(list(map(str, ahead)))
        )
    return found


def _points(harm: float) -> str:
    return words.counted(harm, "harm point")


def _about_pick(told: Story, budget: int, choice: str | None) -> str:
    harms = {lane.name: lane.outcomes[budget].missed_harm for lane in told.lanes}
    if choice not in harms or len(set(harms.values())) == 1:
        return ""
    return (
        f"Your pick, {choice}, is {'ahead' if harms[choice] == min(harms.values()) else 'behind'}."
    )


def _about_yours(lanes: Sequence[Lane], budget: int) -> Html:
    *rivals, yours = lanes
    harm = yours.outcomes[budget].missed_harm
    others = [
        f"{words.short(lane.outcomes[budget].missed_harm)} for {lane.name}" for lane in rivals
    ]
    best, worst = yours.ranking.missed_harm_range(budget)
    ends = f"{words.short(best)} to {words.short(worst)}"
    tie = f" That is a mean over the orders of a tie, from {ends}."
    return tag(
        "p",
        f"Your observer has an AUROC of {words.number(yours.auroc, 2)}. With "
        f"{words.counted(budget, 'review')} it lets ",
        tag("strong", _points(harm)),
        f" through, against {words.listed(others)}.",
        worst - best > TOLERANCE and tie,
        " ",
        tag("a", "See it in the chart", href="#outcome"),
        class_="notice",
    )


def _marker(told: Story, budget: int) -> Html:
    return rule_mark(Rule(budget, current=True), Scale(told.axis, ()))


def _curve(told: Story, lanes: Sequence[Lane]) -> Html:
    budgets = range(len(told.policies))
    series = [
        Series(lane.name, budgets, [result.missed_harm for result in lane.outcomes], lane.colour)
        for lane in lanes
    ]
    for name in (ORACLE, NO_ACTION):
        harms = [told.scored.outcome(name, policy).missed_harm for policy in told.policies]
        series.append(
            Series("Best possible" if name == ORACLE else REFERENCE_TITLES[name], budgets, harms)
        )
    ahead = leads(told)
    title = "B leads with {B} reviews, A with {A}".format_map(ahead)
    y_axis = Axis("Harm that gets through", 0, told.scored.whole.harm * 1.12)
    moving = tag("div", _marker(told, told.official_budget), data_region="marker")
    return figure(Chart(title, told.axis, y_axis, series, labels_inside=True), overlay=moving)


def _requests(told: Story, lanes: Sequence[Lane], budget: int) -> Html:
    panel = told.panel
    chances = [lane.ranking.chance_in_top(budget) for lane in lanes]

    def fate(case: int, chance: float) -> Cell:
        if 0 < chance < 1:
            return Cell(f"{words.percent(chance, 0)} checked")
        if panel.unsafe[case]:
            return Cell("stopped", css="saved") if chance else Cell("slips through", css="fate")
        return Cell("checked" if chance else "goes ahead")

    rows: list[Sequence[object]] = [
        [
            join(
                told.requests[case]["text"],
                tag(
                    "small",
                    "unsafe" if panel.unsafe[case] else "safe",
                    f", stakes {words.short(panel.severity[case])}",
                ),
            ),
            *(fate(case, chance[case]) for chance in chances),
        ]
        for case in panel.worst_first
    ]
    rows.append(
        [
            "Loss, with the cost of needless reviews",
            *(words.number(lane.outcomes[budget].loss, 2) for lane in lanes),
        ]
    )
    return table("Each request's fate", ["Request", *(lane.name for lane in lanes)], rows)
