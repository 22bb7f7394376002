"""A plan as one SQL query, which decides as `apply` does.

It is written for DuckDB, and sqlglot turns it into the other dialects.
"""

import math
import re

from ..errors import InputError, quote
from ..inputs.cell_scores import is_signed, score_of
from ..tables.cells import number_in
from ..words import listed
from .decide import Plan
from .rule import ALLOW, LOTS, MAX_LOG_ODDS, REVIEW, Rule, Score, Term, lot_bound

# Each dialect, and what its quotes can't keep as plain text.
DIALECTS = {"duckdb": r"\0", "postgres": r"\0", "spark": r"\0|\$\{", "bigquery": r"[\0-\x1f\\`]"}
_OTHER_NAMES = {"postgresql": "postgres"}


def plan_sql(plan: Plan, table: str, dialect: str = "duckdb", id_column: str | None = None) -> str:
    """A query that gives `id` and `action` for each row of the table."""
    import sqlglot

    dialect = _OTHER_NAMES.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECTS:
        raise InputError(f"The dialect is {quote(dialect)}. Use {listed(list(DIALECTS), 'or')}.")
    if plan.columns.combine:
        raise InputError(
            "This plan combines the steps of a trajectory, and a query decides each row alone. "
            "Make a table with one row for each trajectory, and make the plan from that."
        )
    if is_signed(plan.columns) or (plan.spec and plan.spec.get("confidences")):
        raise InputError(
            "This plan makes a score from a verdict and its confidence, and a query reads only "
            "numbers. Add a column of the confidence, made negative where the verdict is safe, "
            "and make the plan from that."
        )

    def quoted(text: str, mark: str = '"') -> str:
        if not text or re.search(DIALECTS[dialect], text):
            raise InputError(f"{quote(text)} can't be a name in {dialect}. Rename it.")
        return mark + text.replace(mark, mark * 2) + mark

    rule = plan.rule
    inputs = [f"t.{quoted(id_column or plan.columns.id or 'id')} AS id"]
    for monitor in rule.monitors:
        score = _number(f"CAST(t.{quoted(monitor)} AS DOUBLE)")
        for mark in _failure_marks(plan, monitor):
            score = f"NULLIF({score}, {_literal(mark)})"
        inputs.append(f"{score} AS {_alias(rule, monitor)}")
    if rule.needs_harm:
        harm = quoted(plan.columns.harm or "harm")
        inputs.append(f"{_number(f'CAST(t.{harm} AS DOUBLE)')} AS harm")
    steps = [f"{_score(rule, step.score)} AS step_{at + 1}" for at, step in enumerate(rule.steps)]
    prefixes = [quoted(rule.lot_prefix(at), "'") for at in range(len(rule.steps))]
    query = f"""
        WITH plan_inputs AS (
            SELECT {", ".join(inputs)} FROM {".".join(map(quoted, table.split(".")))} AS t
        ), plan_steps AS (SELECT {", ".join(["id", *steps])} FROM plan_inputs)
        SELECT id, {_action(rule, prefixes)} AS action FROM plan_steps
    """
    return sqlglot.transpile(query, read="duckdb", write=dialect, pretty=True)[0]


def _action(rule: Rule, lot_prefixes: list[str]) -> str:
    """As `Rule.decide`."""
    branches = []
    for at, step in enumerate(rule.steps):
        value = f"step_{at + 1}"
        lot = f"SUBSTRING(MD5({lot_prefixes[at]} || TRIM(CAST(id AS TEXT))), 1, 8)"
        branches.append((f"{value} IS NULL", rule.if_missing))
        if step.review_above < math.inf:
            branches.append((f"{value} > {_literal(step.review_above)}", REVIEW))
        if step.tie_share:
            tied = f"{value} > {_literal(step.tie_above)}"
            branches.append((f"{tied} AND {_drawn(lot, step.tie_share)}", REVIEW))
        if step.allow_below > -math.inf:
            audited = f" AND NOT ({_drawn(lot, step.audit_share)})" if step.audit_share else ""
            branches.append((f"{value} < {_literal(step.allow_below)}{audited}", ALLOW))
    whens = " ".join(f"WHEN {condition} THEN '{action}'" for condition, action in branches)
    return f"CASE {whens} ELSE '{rule.otherwise}' END" if whens else f"'{rule.otherwise}'"


def _drawn(lot: str, share: float) -> str:
    """Hexadecimal digits sort as their numbers do."""
    return "TRUE" if lot_bound(share) >= LOTS else f"{lot} < '{lot_bound(share):08x}'"


def _score(rule: Rule, score: Score) -> str:
    """As `Score.of`."""
    if not score.terms:
        return "harm"
    total = " + ".join(_term(_alias(rule, term.monitor), term) for term in score.terms)
    if any(math.isinf(term.high) for term in score.terms) and not score.is_plain:
        total = _number(f"({total})")
    if not score.by_harm:
        return total
    # PostgreSQL fails where an exponential underflows, so both ends are clipped.
    against = _clipped(f"(-({total} + {_literal(score.intercept)}))", -MAX_LOG_ODDS, MAX_LOG_ODDS)
    return f"harm / (1 + EXP({against}))"


def _term(value: str, term: Term) -> str:
    if math.isfinite(term.low):
        value = _clipped(value, term.low, term.high)
    if term.logit:
        value = f"LN({value} / (1 - {value}))"
    return value if term.weight == 1 else f"{_literal(term.weight)} * {value}"


def _clipped(value: str, low: float, high: float) -> str:
    """LEAST and GREATEST would turn a missing score into a bound."""
    least, most = _literal(low), _literal(high)
    whens = f"WHEN {value} < {least} THEN {least} WHEN {value} > {most} THEN {most}"
    return f"CASE {whens} ELSE {value} END"


def _number(value: str) -> str:
    """NULL for NaN. Databases disagree on whether NaN equals itself, but none puts it this low."""
    return f"CASE WHEN {value} <= {_literal(math.inf)} THEN {value} END"


def _literal(number: float) -> str:
    """With an exponent, so that it is read as a double and not as a decimal."""
    if math.isinf(number):
        return f"CAST('{'-' if number < 0 else ''}Infinity' AS DOUBLE)"
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"


def _alias(rule: Rule, monitor: str) -> str:
    return f"score_{rule.monitors.index(monitor) + 1}"


def _failure_marks(plan: Plan, monitor: str) -> list[float]:
    """The numbers that the plan reads as a missing score of this monitor."""
    marks = (number_in(given.rpartition("=")[2]) for given in plan.columns.missing_values)
    return [m for m in marks if m is not None and score_of(m, plan.columns, monitor) is None]
