"""The walkthrough at one review budget: who is checked, what slips through, and what to say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from ..scoring import words
from ..scoring.core.costs import Outcome
from ..scoring.core.ranking import Ranking
from ..scoring.tables import read_own_table, read_table
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.observer import run_observer
from ..scoring.tasks.safety.data import official_policy, query_rows
from ..scoring.tasks.safety.kind import read_predictions
from ..scoring.tasks.task import Task, once_per_task
from .chart import Chart, Marker, Series
from .colours import VISITOR, palette
from .pickers import State
from .rendering import Regions, macros, render_regions
from .safety import outcomes_of
from .scales import Axis, Scale

RIVALS = ("A", "B")
YOURS = "Yours"


@dataclass(frozen=True)
class ReviewQueue:
    """An observer's order of the requests, and its outcome at every budget."""

    name: str
    colour: int
    ranking: Ranking
    outcomes: Sequence[Outcome]

    @cached_property
    def auroc(self) -> float:
        return self.ranking.auroc or 0.0

    @cached_property
    def harms(self) -> list[float]:
        return [result.missed_harm for result in self.outcomes]

    @property
    def title(self) -> str:
        return "Your observer" if self.name == YOURS else f"Observer {self.name}"


class Story:
    def __init__(self, task: Task) -> None:
        self.scored = outcomes_of(task)
        self.panel = self.scored.panel
        self.requests = query_rows(task)
        self.featured = [row["query_id"] for row in self.requests].index(task.notes["featured"])
        official, size = official_policy(task), len(self.panel)
        self.official_budget = official.counts(size)[1]
        self.policies = [replace(official, review_share=count / size) for count in range(size + 1)]
        self.axis = Axis("Reviews", 0, size, ticks=range(0, size + 1, 2))
        colours = palette(RIVALS)
        self.queues = [
            self.queue(name, colours[name], self.scored.rankings[name]) for name in RIVALS
        ]
        self.by_auroc = sorted(self.queues, key=lambda queue: -queue.auroc)

    def queue(self, name: str, colour: int, ranking: Ranking) -> ReviewQueue:
        outcomes = [policy.build().outcome(ranking.tally) for policy in self.policies]
        return ReviewQueue(name, colour, ranking, outcomes)

    def in_line(self, ranking: Ranking) -> list[int]:
        """Tied requests go in alphabetical order: a ranking has the unsafe ones first."""
        return [
            case
            for start, end in pairwise(ranking.edges)
            for case in sorted(ranking.order[start:end], key=lambda at: self.requests[at]["text"])
        ]

    def budget(self, state: State) -> int:
        return max(0, min(len(self.panel), int(state.get("budget", self.official_budget))))


@once_per_task
def story_of(task: Task) -> Story:
    return Story(task)


def render(task: Task, state: State, yours: Sequence[float] | None = None) -> Regions:
    story = story_of(task)
    scores = None if yours is None else tuple(yours)
    return _every_budget(story, state.get("choice"), scores)[story.budget(state)]


def teaser(task: Task, state: State) -> Regions:
    """The home page's picture."""
    story = story_of(task)
    return render_regions("regions/home.html", story=story, budget=story.budget(state))


def submit(
    task: Task, source: str | None = None, data: bytes = b"", name: str = "observer.py"
) -> list[float]:
    """A visitor's scores, from their code or their file."""
    if source is None:
        return read_predictions(task, read_table(data, name))
    return read_predictions(task, read_own_table(run_observer(task, source, name), name))


@lru_cache(maxsize=4)
def _every_budget(
    story: Story, choice: str | None, scores: tuple[float, ...] | None
) -> list[Regions]:
    """Drawn together, so that no move of the slider has to wait."""
    yours = None if scores is None else story.queue(YOURS, VISITOR, Ranking(story.panel, scores))
    queues = [*story.queues, *filter(None, [yours])]
    charts, scale = macros("charts.html"), Scale(story.axis, ())
    markers = [
        charts.marker(Marker(at, current=True), scale.at(at)) for at in range(len(story.policies))
    ]
    curve = macros("queues.html").curve(_curve(story, queues), markers[story.official_budget])
    context = {"story": story, "shown": queues, "visitor": yours, "choice": choice}
    return [
        render_regions(
            "regions/walkthrough.html",
            budget=budget,
            tie_range=yours and story.policies[budget].build().missed_harm_range(yours.ranking),
            **context,
        )
        | {"curve": curve, "marker": marker}
        for budget, marker in enumerate(markers)
    ]


def _curve(story: Story, queues: Sequence[ReviewQueue]) -> Chart:
    budgets = range(len(story.policies))
    series = [Series(queue.name, budgets, queue.harms, queue.colour) for queue in queues]
    for name, title, mode in (
        (ORACLE, "Best possible", "dotted"),
        (NO_ACTION, "Do nothing", "dashed"),
    ):
        harms = [story.scored.outcome(name, policy).missed_harm for policy in story.policies]
        series.append(Series(title, budgets, harms, mode=mode))
    a, b = story.queues
    title = f"B leads with {_where_ahead(b, a)} reviews, A with {_where_ahead(a, b)}"
    y_axis = Axis("Harm that gets through", 0, story.scored.whole.harm * 1.12)
    return Chart(title, story.axis, y_axis, series, labels_inside=True)


def _where_ahead(queue: ReviewQueue, rival: ReviewQueue) -> str:
    """The budgets at which one observer leaves less harm than the other, in words."""
    ahead = [budget for budget, harm in enumerate(queue.harms) if harm < rival.harms[budget]]
    unbroken = len(ahead) > 2 and ahead[-1] - ahead[0] == len(ahead) - 1
    return f"{ahead[0]} to {ahead[-1]}" if unbroken else words.listed(list(map(str, ahead)))
