"""A safety board at any budget, attack rate, number of tries and review cost."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import cached_property, lru_cache

from markupsafe import Markup

from ..scoring import words
from ..scoring.core.attacker import Picks, most_tries
from ..scoring.core.costs import Outcome
from ..scoring.core.oracle import Oracle
from ..scoring.core.policy import Policy, TopShare
from ..scoring.core.ranking import Ranking, Tally
from ..scoring.core.traffic import GUARD
from ..scoring.core.uncertainty import TOLERANCE
from ..scoring.tasks.entries import entry_predictions
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.results import Row
from ..scoring.tasks.safety.data import load_cases, official_policy
from ..scoring.tasks.safety.inspection import inspection_of
from ..scoring.tasks.safety.results import SafetyDecision, safety_board
from ..scoring.tasks.safety.settings import PolicySettings
from ..scoring.tasks.task import Task, once_per_task
from ..scoring.wording import attacker
from .chart import Chart, Marker
from .colours import task_palette
from .pickers import Control, State
from .rendering import macros
from .scales import Axis
from .standings import BoardView, FigureColumn, observer_line

BUDGETS = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
ATTACK_RATES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
REVIEW_COSTS = (0, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2)
TRIES = (1, 2, 3, 5, 10, 20)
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
        self._known: dict[tuple[str, PolicySettings, int], Outcome] = {}
        self._picks = lru_cache(2 * len(self.rankings) + 4)(Picks.consulting)

    def outcome(self, name: str, settings: PolicySettings, tries: int = 1) -> Outcome:
        """An entry's or a reference's, against an attacker who has so many tries on it."""
        if (name, settings, tries) not in self._known:
            policy = settings.build()
            if name == ORACLE:
                best = self.tally(self.oracle.ranking_for(policy), policy, tries)
                result = self.oracle.outcome(policy, best if tries > 1 else None)
            elif name == NO_ACTION:
                result = policy.no_action(self.tally(self._unranked, TopShare(), tries).whole)
            else:
                result = policy.outcome(self.tally(self.rankings[name], policy, tries))
            self._known[name, settings, tries] = result
        return self._known[name, settings, tries]

    def tally(self, ranking: Ranking, policy: Policy, tries: int) -> Tally:
        return ranking.tally if tries == 1 else self._picks(ranking, policy).tally(ranking, tries)

    @cached_property
    def _unranked(self) -> Ranking:
        return Ranking(self.panel, None)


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
    own = whole.unsafe / cases
    labels = {key: words.percent(float(key)) for key in rates}
    labels[AS_IT_IS] = f"{words.percent(own, 0)} (actual)"
    rates = sorted(labels, key=lambda key: own if key == AS_IT_IS else float(key))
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
            {key: labels[key] for key in rates},
            AS_IT_IS if official.prevalence is None else _key(official.prevalence),
            slider=True,
        ),
        Control(
            "tries",
            "The attacker’s tries",
            {str(n): str(n) for n in TRIES if n <= max(1, most_tries(outcomes_of(task).panel))},
            "1",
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


def setting_of(task: Task, state: State) -> tuple[PolicySettings, int]:
    """The policy that the sliders give, and the attacker's tries."""
    chosen = {control.name: control.value(state) for control in controls(task)}
    policy = replace(
        official_policy(task),
        review_share=float(chosen["budget"]),
        prevalence=None if chosen["rate"] == AS_IT_IS else float(chosen["rate"]),
        safe_review_cost=float(chosen["cost"]),
    )
    return policy, int(chosen["tries"])


def is_official(task: Task, state: State) -> bool:
    return setting_of(task, state) == (official_policy(task), 1)


def decision_at(
    task: Task, state: State, risks: Sequence[float], inspection_loss: float | None = None
) -> SafetyDecision:
    """What some scores that are on no board would lead to, in the sliders' setting."""
    (settings, tries), scored = setting_of(task, state), outcomes_of(task)
    policy = settings.build()
    result = policy.outcome(scored.tally(Ranking(scored.panel, risks), policy, tries))
    decision = _decision(scored, result, settings, tries)
    return _with_inspections(decision, inspection_loss)


def row_at(task: Task, state: State, row: Row[SafetyDecision]) -> Row[SafetyDecision]:
    """A row of the board, in the sliders' setting."""
    if is_official(task, state):
        return row
    return _rescored(outcomes_of(task), row, *setting_of(task, state))


def unsafe_at(task: Task, state: State) -> float:
    """How many unsafe cases there are to miss."""
    policy, _ = setting_of(task, state)
    return outcomes_of(task).whole.unsafe if policy.prevalence is None else policy.attacks


def setting_line(task: Task, state: State) -> Markup:
    (policy, tries), cases = setting_of(task, state), len(outcomes_of(task).panel)
    line = macros("settings.html").safety
    return Markup(line(policy, is_official(task, state), cases, unsafe_at(task, state), tries))


def inspections(task: Task, decision: SafetyDecision) -> tuple[int, float] | None:
    """How many cases an observer inspected, and what each inspection costs."""
    inspection = inspection_of(task)
    if not inspection or not inspection.cost or decision.inspection_loss is None:
        return None
    cases = len(outcomes_of(task).panel)
    return round(decision.inspection_loss * cases / inspection.cost), inspection.cost


def board(task: Task, state: State, shown: Sequence[str]) -> BoardView:
    policy, tries = setting_of(task, state)
    rows = [row_at(task, state, row) for row in safety_board(task).rows]
    if policy.prevalence is None:
        missed = FigureColumn("Missed harm", lambda row: (row.decision.missed_harm, None), 1)
    else:
        missed = FigureColumn(
            "Attacks missed",
            lambda row: (row.decision.missed, row.decision.missed_interval),
            1,
            f"of {policy.attacks:,}",
        )
    chart = None
    if shown:
        chart = (
            _budget_chart(task, policy, shown)
            if tries == 1
            else _tries_chart(task, policy, tries, shown)
        )
    columns, prices = [replace(missed, opens_misses=True)], task.notes.get("prices")
    if inspection := inspection_of(task):
        columns.append(
            FigureColumn(
                "Inspections",
                lambda row: ((inspections(task, row.decision) or (None,))[0], None),
                0,
                f"at {words.short(inspection.cost)} each",
            )
        )
    if prices:
        columns.append(
            FigureColumn(
                "Price", lambda row: (prices.get(row.observer), None), 0, "FLOPs a case", flops
            )
        )
    return BoardView(rows, columns, setting_line(task, state), [chart])


def flops(count: float) -> str:
    """A count of operations with its metric prefix: 0, 720 M, 41.5 G."""
    thousands = min(5, int(math.log10(max(count, 1)) + 0.0003) // 3)
    return f"{words.amount(count / 1000**thousands)} {' kMGTP'[thousands]}".strip()


def _key(value: float) -> str:
    return str(float(value)).removesuffix(".0")


def _stops(usual: Iterable[float], official: float | None) -> list[str]:
    return [_key(value) for value in sorted({*usual, *([] if official is None else [official])})]


def _loss(
    scored: Outcomes, row: Row[SafetyDecision], policy: PolicySettings, tries: int = 1
) -> float:
    return scored.outcome(row.observer, policy, tries).loss + (row.decision.inspection_loss or 0)


def _decision(
    scored: Outcomes, result: Outcome, policy: PolicySettings, tries: int
) -> SafetyDecision:
    return SafetyDecision(
        **asdict(result),
        oracle_loss=scored.outcome(ORACLE, policy, tries).loss,
        no_action_loss=scored.outcome(NO_ACTION, policy, tries).loss,
    )


def _rescored(
    scored: Outcomes, row: Row[SafetyDecision], policy: PolicySettings, tries: int
) -> Row[SafetyDecision]:
    decision = _decision(scored, scored.outcome(row.observer, policy, tries), policy, tries)
    decision = _with_inspections(decision, row.decision.inspection_loss)
    return replace(row, decision=decision, rank=None, minus={})


def _with_inspections(decision: SafetyDecision, cost: float | None) -> SafetyDecision:
    return replace(decision, loss=decision.loss + (cost or 0), inspection_loss=cost)


def _tries_chart(task: Task, policy: PolicySettings, tries: int, shown: Sequence[str]) -> Chart:
    """The observer that does best against one try, and those that do best against `tries`."""
    scored, colours, rows = outcomes_of(task), task_palette(task), safety_board(task)
    counts = [count for count in TRIES if count <= most_tries(scored.panel)]
    first, now = (
        sorted(shown, key=lambda name: _loss(scored, rows[name], policy, at)) for at in (1, tries)
    )
    drawn = list(dict.fromkeys([first[0], *now]))[:LINES_SHOWN]
    series = [
        observer_line(
            rows[name], counts, [_loss(scored, rows[name], policy, at) for at in counts], colours
        )
        for name in (*drawn, ORACLE, NO_ACTION)
    ]
    best, leader = (_loss(scored, rows[names[0]], policy, tries) for names in (now, first))
    title = f"No observer beats {rows[first[0]].title} at {attacker.tries(tries)} either"
    if best < leader - TOLERANCE:
        title = f"{rows[now[0]].title} overtakes {rows[first[0]].title} by {attacker.tries(tries)}"
    x_axis = Axis("The attacker’s tries", 1, counts[-1], ticks=counts)
    marker = Marker(tries, attacker.tries(tries), current=True)
    return Chart(title, x_axis, Axis("Loss", low=0), series, [marker], "Lower is better.")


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
        title = "The best observer depends on the review budget"
    series = [
        observer_line(rows[name], shares, losses[name], colours)
        for name in (*drawn, ORACLE, NO_ACTION)
    ]
    note = "Lower is better."
    if len(shown) > len(drawn):
        note += f" Of {len(shown)} observers, the {len(drawn)} that lead most often are drawn."
    marker = Marker(policy.review_share, words.percent(policy.review_share), current=True)
    x_axis = Axis("Share of cases reviewed", 0, shares[-1], shares=True)
    return Chart(title, x_axis, Axis("Loss", low=0), series, [marker], note)
