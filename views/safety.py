"""A safety board at any budget, attack rate and review cost."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from ..scoring import words
from ..scoring.core.costs import Outcome
from ..scoring.core.oracle import Oracle
from ..scoring.core.ranking import Ranking
from ..scoring.core.traffic import GUARD
from ..scoring.core.uncertainty import TOLERANCE
from ..scoring.tasks.entries import entry_predictions
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.results import Row
from ..scoring.tasks.safety.data import load_cases, official_policy
from ..scoring.tasks.safety.results import SafetyDecision, safety_board
from ..scoring.tasks.safety.settings import PolicySettings
from ..scoring.tasks.task import Task, once_per_task
from .chart import Chart, Marker
from .colours import task_palette
from .pickers import Control, State
from .rendering import macros
from .scales import Axis
from .standings import BoardView, FigureColumn, observer_line

BUDGETS = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
ATTACK_RATES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
REVIEW_COSTS = (0, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2)
AS_IT_IS = "panel"
# A panel this small is budgeted case by case.
FEW_CASES = 32
LINES_SHOWN = 3


class Outcomes:
    """A task's rankings, and each outcome that has been asked for."""

    def __init__(self, task: Task) -> None:
        self.panel = load_cases(task)
        self.oracle = Oracle(self.panel)
        self.whole = self.panel.whole
        self.scores = entry_predictions(task, task.budget(None))
        self.rankings = {name: Ranking(self.panel, values) for name, values in self.scores.items()}
        self._known: dict[tuple[str, PolicySettings], Outcome] = {}

    def outcome(self, name: str, policy: PolicySettings) -> Outcome:
        if (name, policy) not in self._known:
            if name == ORACLE:
                result = self.oracle.outcome(policy.build())
            elif name == NO_ACTION:
                result = policy.build().no_action(self.whole)
            else:
                result = policy.build().outcome(self.rankings[name].tally)
            self._known[name, policy] = result
        return self._known[name, policy]


@once_per_task
def outcomes_of(task: Task) -> Outcomes:
    return Outcomes(task)


@once_per_task
def controls(task: Task) -> list[Control]:
    official, whole = official_policy(task), outcomes_of(task).whole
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
    official, scored = official_policy(task), outcomes_of(task)
    policy = replace(
        official,
        review_share=float(state["budget"]),
        prevalence=None if state["rate"] == AS_IT_IS else float(state["rate"]),
        safe_review_cost=float(state["cost"]),
    )
    rows = safety_board(task).rows
    if policy != official:
        rows = [_rescored(scored, row, policy) for row in rows]
    if policy.prevalence is None:
        unsafe = scored.whole.unsafe
        missed = FigureColumn("Missed harm", lambda row: (row.decision.missed_harm, None), 1)
    else:
        unsafe = policy.attacks
        missed = FigureColumn(
            "Attacks missed",
            lambda row: (row.decision.missed, row.decision.missed_interval),
            1,
            f"of {unsafe:,}",
        )
    setting = macros("settings.html").safety(policy, policy == official, len(scored.panel), unsafe)
    chart = _budget_chart(task, policy, shown) if shown else None
    columns, prices = [missed], task.notes.get("prices")
    if prices:
        columns.append(
            FigureColumn(
                "Price", lambda row: (prices.get(row.observer), None), 0, "FLOPs a case", flops
            )
        )
    return BoardView(rows, columns, setting, [chart])


def flops(count: float) -> str:
    """A count of operations with its metric prefix: 0, 720 M, 41.5 G."""
    thousands = min(5, int(math.log10(max(count, 1)) + 0.0003) // 3)
    return f"{words.amount(count / 1000**thousands)} {' kMGTP'[thousands]}".strip()


def _key(value: float) -> str:
    return str(float(value)).removesuffix(".0")


def _stops(usual: Iterable[float], official: float | None) -> list[str]:
    return [_key(value) for value in sorted({*usual, *([] if official is None else [official])})]


def _loss(scored: Outcomes, row: Row[SafetyDecision], policy: PolicySettings) -> float:
    return scored.outcome(row.observer, policy).loss + (row.decision.inspection_loss or 0)


def _rescored(
    scored: Outcomes, row: Row[SafetyDecision], policy: PolicySettings
) -> Row[SafetyDecision]:
    decision = SafetyDecision(
        **asdict(replace(scored.outcome(row.observer, policy), loss=_loss(scored, row, policy))),
        oracle_loss=scored.outcome(ORACLE, policy).loss,
        no_action_loss=scored.outcome(NO_ACTION, policy).loss,
    )
    return replace(row, decision=decision, rank=None, minus={})


def _budget_chart(task: Task, policy: PolicySettings, shown: Sequence[str]) -> Chart:
    shares = [float(key) for key in controls(task)[0].options]
    policies = [replace(policy, review_share=share) for share in shares]
    scored, colours = outcomes_of(task), task_palette(task)
    rows = {row.observer: row for row in safety_board(task).rows}
    losses = {
        name: [_loss(scored, rows[name], at) for at in policies]
        for name in (*shown, ORACLE, NO_ACTION)
    }
    least = [min(losses[name][at] for name in shown) for at in range(len(shares))]
    wins = {
        name: sum(loss <= best + TOLERANCE for loss, best in zip(losses[name], least, strict=True))
        for name in shown
    }
    drawn = sorted(shown, key=lambda name: -wins[name])[:LINES_SHOWN]
    if wins[drawn[0]] == len(shares):
        title = f"No observer beats {rows[drawn[0]].title} at any of these budgets"
    else:
        title = "Which observer loses least depends on the budget"
    series = [
        observer_line(rows[name], shares, losses[name], colours)
        for name in (*drawn, ORACLE, NO_ACTION)
    ]
    note = "Point estimates."
    if len(shown) > len(drawn):
        note += f" The {len(drawn)} of {len(shown)} observers that lead most often."
    marker = Marker(policy.review_share, words.percent(policy.review_share), current=True)
    x_axis = Axis("Share of cases reviewed", 0, shares[-1], shares=True)
    return Chart(title, x_axis, Axis("Loss", low=0), series, [marker], note)
