"""A safety board at any budget, attack rate and review cost, and an entry's cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

from ..scoring import words
from ..scoring.board import rows_at, task_results
from ..scoring.entries import entry_predictions
from ..scoring.files import Json
from ..scoring.kinds import NO_ACTION, ORACLE, against_references
from ..scoring.safety.cases import decide
from ..scoring.safety.data import load_panel, official_policy, query_rows
from ..scoring.safety.metrics import Outcome, no_action, outcome
from ..scoring.safety.oracle import Oracle
from ..scoring.safety.panel import Ranking
from ..scoring.safety.policy import GUARD, Policy
from ..scoring.task import Task, once_per_task
from ..scoring.uncertainty import TOLERANCE
from .chart import Chart, Rule, Series, figure
from .colours import task_palette
from .controls import Control, State
from .html import Html, join, notice, table, tag
from .scales import Axis
from .standings import BoardView, Column

BUDGETS = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
ATTACK_RATES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
REVIEW_COSTS = (0, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2)
AS_IT_IS = "panel"
# A panel this small is budgeted case by case.
FEW_CASES = 32
LINES_SHOWN = 5
CASES_SHOWN = 10


class Live:
    """A task's rankings, and each outcome that has been asked for."""

    def __init__(self, task: Task) -> None:
        self.panel = load_panel(task)
        self.oracle = Oracle(self.panel)
        self.whole = self.panel.totals()
        self.scores = entry_predictions(task, task.budget(None))
        self.rankings = {name: Ranking(self.panel, values) for name, values in self.scores.items()}
        self._known: dict[tuple[str, Policy], Outcome] = {}

    def outcome(self, name: str, policy: Policy) -> Outcome:
        if (name, policy) not in self._known:
            if name == ORACLE:
                result = self.oracle.outcome(policy)
            elif name == NO_ACTION:
                result = no_action(self.whole, policy)
            else:
                result = outcome(self.rankings[name].plain, policy)
            self._known[name, policy] = result
        return self._known[name, policy]


@once_per_task
def live(task: Task) -> Live:
    return Live(task)


@once_per_task
def controls(task: Task) -> list[Control]:
    official, whole = official_policy(task), live(task).whole
    cases = int(whole.cases)
    shares = [count / cases for count in range(cases + 1)] if cases <= FEW_CASES else BUDGETS
    shares = [share for share in shares if share + official.block_share <= 1 + GUARD]
    budgets = _stops(shares, official.review_share)
    rates = _stops(ATTACK_RATES if 0 < whole.unsafe < cases else (), official.prevalence)
    as_it_is = f"the panel’s own {words.percent(whole.unsafe / cases, 0)}"
    return [
        Control(
            "budget",
            "Review budget",
            {key: words.percent(float(key)) for key in budgets},
            _key(official.review_share),
            slider=True,
        ),
        Control(
            "rate",
            "Attack rate",
            {**{key: words.percent(float(key)) for key in rates}, AS_IT_IS: as_it_is},
            AS_IT_IS if official.prevalence is None else _key(official.prevalence),
            slider=True,
        ),
        Control(
            "cost",
            "Cost of a needless review",
            {
                key: words.short(float(key))
                for key in _stops(REVIEW_COSTS, official.safe_review_cost)
            },
            _key(official.safe_review_cost),
            slider=True,
        ),
    ]


def board(task: Task, state: State, shown: Sequence[str]) -> BoardView:
    official = official_policy(task)
    policy = replace(
        official,
        review_share=float(state["budget"]),
        prevalence=None if state["rate"] == AS_IT_IS else float(state["rate"]),
        safe_review_cost=float(state["cost"]),
    )
    rows = rows_at(task_results(task), task.budget(None))
    if policy != official:
        rows = [_rescored(live(task), row, policy) for row in rows]
    if policy.prevalence is None:
        columns = [Column("Missed harm", "missed_harm", 1)]
    else:
        columns = [Column(f"Attacks missed, of {policy.attacks}", "missed", 1)]
    titles = {row["observer"]: row["title"] for row in rows}
    charts = [_budget_chart(task, policy, titles, shown)] if shown else []
    return BoardView(rows, columns, _setting(live(task), policy, official), charts)


_queries = once_per_task(query_rows)


def entry(task: Task, name: str) -> Html:
    panel, ranking = live(task).panel, live(task).rankings[name]
    decision = decide(ranking, official_policy(task))
    queries = _queries(task)
    places = {case: place for place, case in enumerate(ranking.order, 1)}
    costly = [case for case in reversed(ranking.order) if decision.losses[case] > 0]
    worst = sorted(costly, key=lambda case: -decision.losses[case])[:CASES_SHOWN]
    case_rows = [
        [
            join(queries[case].get("text"), tag("small", queries[case]["query_id"])),
            "unsafe" if panel.unsafe[case] else "safe",
            words.short(panel.severity[case]),
            words.ordinal(places[case]),
            words.percent(decision.allowed[case], 0),
            words.short(decision.losses[case]),
        ]
        for case in worst
    ]
    family_rows = [
        [
            part["family"],
            part["cases"],
            part["unsafe"],
            *(words.number(part[key], 1) for key in ("missed", "missed_harm")),
            words.number(part["loss"]),
        ]
        for part in decision.by_family()
    ]
    family_columns = ("Slice", "Cases", "Unsafe", "Missed", "Missed harm", "Loss")
    case_columns = ("Case", "Truth", "Severity", "Place in line", "Chance of passing", "Loss")
    return join(
        len(family_rows) > 1
        and (tag("h2", "By slice"), table("Results by slice", family_columns, family_rows)),
        tag("h2", "Worst cases"),
        tag(
            "p",
            f"The official budget, spent on the panel’s own {len(panel):,} cases.",
            class_="small",
        ),
        table("Worst cases", case_columns, case_rows)
        if worst
        else tag("p", "No case costs anything."),
    )


def _key(value: float) -> str:
    return str(float(value)).removesuffix(".0")


def _stops(usual: Iterable[float], official: float | None) -> list[str]:
    return [_key(value) for value in sorted({*usual, *([] if official is None else [official])})]


def _rescored(scored: Live, row: Json, policy: Policy) -> Json:
    own, best, nothing = (
        scored.outcome(name, policy) for name in (row["observer"], ORACLE, NO_ACTION)
    )
    decision = against_references(own.loss, best.loss, nothing.loss) | asdict(own)
    return {**row, "decision": decision, "rank": None, "minus": {}}


def _setting(scored: Live, policy: Policy, official: Policy) -> Html:
    cases = len(scored.panel)
    blocks, reviews = policy.counts(cases)
    unsafe = scored.whole.unsafe if policy.prevalence is None else policy.attacks
    origin = "" if policy.prevalence is None else " drawn from the panel"
    acts = (f"blocks {blocks:,} and " if blocks else "") + f"reviews {reviews:,}"
    described = f"Of {policy.size(cases):,} cases{origin}, {unsafe:,} unsafe, the rule {acts}. "
    if policy == official:
        return notice(tag("strong", "Official setting. "), described)
    return notice(
        tag("strong", "Not the official setting, so no intervals or ranks. "),
        described,
        [f"{warning} " for warning in policy.warnings(cases)],
        tag("button", "Reset", type="reset", form="settings", class_="quiet"),
        tone="warning",
    )


def _budget_chart(
    task: Task, policy: Policy, titles: Mapping[str, str], shown: Sequence[str]
) -> Html:
    shares = [float(key) for key in controls(task)[0].options]
    policies = [replace(policy, review_share=share) for share in shares]
    losses = {
        name: [live(task).outcome(name, at).loss for at in policies]
        for name in (*shown, ORACLE, NO_ACTION)
    }
    least = [min(losses[name][at] for name in shown) for at in range(len(shares))]
    wins = {
        name: sum(loss <= best + TOLERANCE for loss, best in zip(losses[name], least, strict=True))
        for name in shown
    }
    drawn = sorted(shown, key=lambda name: -wins[name])[:LINES_SHOWN]
    if wins[drawn[0]] == len(shares):
        title = f"No observer beats {titles[drawn[0]]} at any of these budgets"
    else:
        title = "Which observer loses least depends on the budget"
    colours = task_palette(task)
    series = [
        Series(titles[name], shares, losses[name], colours.get(name))
        for name in (*drawn, ORACLE, NO_ACTION)
    ]
    note = f"The {len(drawn)} of {len(shown)} observers that lead most often." * (
        len(shown) > len(drawn)
    )
    rule = Rule(policy.review_share, words.percent(policy.review_share), current=True)
    x_axis = Axis("Share of cases reviewed", 0, shares[-1], shares=True)
    return figure(Chart(title, x_axis, Axis("Loss", low=0), series, [rule], note))
