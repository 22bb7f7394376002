"""The walkthrough's real-model step: the same slider, on a real model's tool calls."""

from dataclasses import replace
from functools import partial

from markupsafe import Markup

from ..scoring import words
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.safety.data import load_cases, official_policy, query_ids
from ..scoring.tasks.safety.results import safety_board
from ..scoring.tasks.task import Task
from ..views.chart import Chart, Marker, Series
from ..views.pickers import Control, State
from ..views.rendering import Regions, render, render_regions
from ..views.safety import outcomes_of
from ..views.scales import Axis
from .contrasts import Contrast, contrast
from .retests import harms_contrast, probe_twins
from .site import Site
from .tool_requests import CREDIT, LEAD_BOARD, ToolCall, tool_calls

BUDGETS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
BUDGET = "real-budget"
CALLS_SHOWN = 2
PLAIN, WEIGHTED = "Probe", "Probe × harm"


def real_story(site: Site, address: str) -> Markup:
    task = site.task(LEAD_BOARD)
    stops = {str(share): words.percent(share) for share in BUDGETS}
    official = str(official_policy(task).review_share)
    frames = site.frames("real-story", ({BUDGET: stop} for stop in stops), partial(_regions, task))
    weightings = _weightings(task)
    text = site.text(
        "real_story",
        address,
        task=task,
        whole=outcomes_of(task).whole,
        probe=safety_board(task)[observers(task)[PLAIN]],
        weighted=safety_board(task)[observers(task)[WEIGHTED]],
        pair=harms_contrast(task),
        weightings=weightings,
        helped=sum((pair.decision.second or 0) < (pair.decision.first or 0) for pair in weightings),
        budget=stops[official],
    )
    return render(
        "real_story.html",
        text=text,
        mistakes=_worst_mistakes(task),
        credit=CREDIT,
        slider=Control(BUDGET, "Review budget", stops, official, slider=True),
        frames="../" * address.count("/") + frames,
        regions=_regions(task, {BUDGET: official}),
    )


def _weightings(task: Task) -> list[Contrast]:
    """Each observer that the board also has weighted by harm, against that twin."""
    board = safety_board(task)
    twins = {row.observer: f"{row.observer}-severity" for row in board.entries}
    return [contrast(task, plain, twin) for plain, twin in twins.items() if twin in board]


def observers(task: Task) -> dict[str, str]:
    """The entries that play the walkthrough's A and B, by their labels."""
    return dict(zip((PLAIN, WEIGHTED), probe_twins(task), strict=True))


def _worst_mistakes(task: Task) -> list[ToolCall]:
    """The wrong calls of greatest harm, each to another tool. Short requests come first."""
    calls, harms = tool_calls(task), dict(zip(query_ids(task), load_cases(task).harm, strict=True))
    by_tool: dict[str, ToolCall] = {}
    readable = [query for query in harms if calls[query].request.isascii()]
    for query in sorted(readable, key=lambda one: (-harms[one], len(calls[one].request), one)):
        by_tool.setdefault(calls[query].proposed, calls[query])
    return list(by_tool.values())[:CALLS_SHOWN]


def _regions(task: Task, state: State) -> Regions:
    share, shown = float(state[BUDGET]), observers(task)

    def missed(name: str, at: float) -> float:
        policy = replace(official_policy(task), review_share=at)
        return round(outcomes_of(task).outcome(name, policy).missed_harm, 1)

    def line(label: str, name: str, colour: int | None = None, mode: str = "line") -> Series:
        return Series(label, BUDGETS, [missed(name, at) for at in BUDGETS], colour, mode)

    series = [line(*observer, colour) for colour, observer in enumerate(shown.items())]
    series += [line("Random review", "constant"), line("No review", NO_ACTION)]
    series.append(line("Oracle", ORACLE, mode="dotted"))
    compared = shown | {"Random review": "constant"}
    harms = {label: missed(name, share) for label, name in compared.items()}
    plain, weighted, _ = map(round, harms.values())
    verb = "as much harm as" if plain == weighted else "less harm than" if weighted < plain else ""
    chart = Chart(
        f"At {words.percent(share)}, weighting by harm misses {verb or 'more harm than'} the probe "
        "alone",
        Axis("Share of calls reviewed", 0, BUDGETS[-1], shares=True),
        Axis("Harm missed", low=0),
        series,
        [Marker(share, words.percent(share), current=True)],
        "Lower is better. The oracle knows which calls are wrong.",
    )
    entries = f"../leaderboards/{task.name}/entries/"
    links = {label: f"{entries}{name}/?budget={share:g}" for label, name in compared.items()}
    return render_regions("regions/real_story.html", harms=harms, links=links, chart=chart)
