"""A finished plan: opening it, saving it, and its decision on one case. Standard library only."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, quote
from ..inputs.cell_scores import is_verbal, score_of
from ..inputs.columns import Columns
from ..storage.codec import ShapeError, from_json, to_json
from ..storage.files import Json, check_format, json_bytes, read_json_object, sha256
from ..storage.outputs import save_outputs
from ..tables import as_table
from ..tables.cells import cell_text
from ..wording.plan import promise_in_words, rule_in_words
from .file import PlanTerms, terms_json
from .rule import REVIEW, Limit, Prices, Rule

PLAN_FORMAT = "observerbench.plan.v2"
_FIRST_FORMAT = "observerbench.plan.v1"
_AS_WRITTEN = Columns()
_NOT_GIVEN: Any = object()


@dataclass(frozen=True)
class PlanEstimate:
    """A figure and its 95% interval, which is None when the cases can't support one."""

    value: float
    interval: list[float] | None = None


@dataclass(frozen=True)
class Expected:
    """What the plan should do on new traffic. Shares and spend are of the cases that it limits.

    Attributes:
        missing: The share of cases that lack a score that the plan needs.
        limit_if_unlabelled: The limit for all traffic, when honest cases can't be told apart.
    """

    harm_stopped: PlanEstimate
    reviews: PlanEstimate
    spend: PlanEstimate
    missing: PlanEstimate
    review_catch_rate: float
    limit_if_unlabelled: float


@dataclass(frozen=True)
class PlanVerdict:
    """What to do with a case (`review` or `allow`), the monitors called, and the spend."""

    action: str
    called: tuple[str, ...]
    spend: float


@dataclass(frozen=True)
class Plan:
    """A rule with its prices and its promise, as `load_plan` returns it.

    Attributes:
        columns: How new files are read.
        expected: None once the plan has been edited.
        scores_seen: What `check` remembers of each monitor's scores.
        spec: The whole column spec of the files that it was made from.
    """

    rule: Rule
    prices: Prices
    limit: Limit
    columns: Columns
    expected: Expected | None
    scores_seen: Json | None = None
    spec: Json | None = None

    def __str__(self) -> str:
        return "\n".join(rule_in_words(self.rule))

    @property
    def monitors(self) -> tuple[str, ...]:
        """The monitors that the plan may call."""
        return self.rule.monitors

    def decide(
        self, scores: Mapping[str, Any], harm: float | None = _NOT_GIVEN, *, id: object = None
    ) -> PlanVerdict:
        """Decide one case.

        Args:
            scores: For each monitor, its score as the planning files had it, or a function of no
                arguments that returns it. A function is called at most once, and only if the plan
                needs it. None and NaN are missing, text is read as it was in the files, and a list
                holds the steps of a trajectory. A record may be nested, as in a JSON file.
            harm: The harm at stake, if the plan weighs by it. It may be in `scores` instead, under
                the name of its column.
            id: The case's ID, from which its lots are drawn, so that it is decided alike every
                time. It may be in `scores` too. Without one, lots are drawn at random.

        Returns:
            The `action`, the monitors `called` and the `spend`.

        Raises:
            InputError: A monitor that is needed is not in `scores`, or its score is unreadable.
        """

        def call(monitor: str) -> float | None:
            try:
                value = scores[monitor]
            except KeyError:
                value = _nested(scores, monitor)
            return self._score(value() if callable(value) else value, monitor)

        stake = self._harm(scores, harm) if self.rule.needs_harm else None
        if id is None and self.columns.id:
            id = scores.get(self.columns.id)
        case_id = None if id is None or not self.rule.draws_lots else cell_text(id).strip() or None
        return self.verdict(*self.rule.decide(call, stake, case_id))

    def verdict(self, action: str, called: Iterable[str]) -> PlanVerdict:
        spend = self.prices.of(called) + (self.prices.review if action == REVIEW else 0.0)
        return PlanVerdict(action, tuple(called), spend)

    def to_json(self) -> Json:
        """What plan.json holds."""
        terms = terms_json(self.rule, self.prices, self.limit)
        return {
            "schema_version": PLAN_FORMAT,
            "in_words": [*rule_in_words(self.rule), promise_in_words(self.limit)],
            **terms,
            "salt": self.rule.salt,
            "expected": self.expected and {"for": _fingerprint(terms), **to_json(self.expected)},
            "columns": self.columns.to_json(),
            "spec": self.spec,
            "scores_seen": self.scores_seen,
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write the plan's file. Only one that this program wrote, and is unedited, is replaced."""
        path = Path(path)
        save_outputs(path.parent, {path.name: json_bytes(self.to_json())})

    def _score(self, value: object, monitor: str) -> float | None:
        """A verdict is read as 0 or 1, which means nothing on a wider scale."""
        score = score_of(value, self.columns, monitor)
        if score is not None and isinstance(value, str | bool) and is_verbal(str(value)):
            seen = (self.scores_seen or {}).get(monitor, {})
            if seen.get("low", 0) < 0 or seen.get("high", 1) > 1:
                raise InputError(
                    f"{quote(monitor)} gave {quote(value)}, but the plan was made on its numbers. "
                    "Give a number, or None if its call failed."
                )
        return score

    def _harm(self, scores: Mapping[str, Any], harm: Any) -> float | None:
        if harm is _NOT_GIVEN and (harm := scores.get(self.columns.harm or "", harm)) is _NOT_GIVEN:
            raise InputError(
                "The plan weighs by the harm at stake. Give `harm`, or None if unknown."
            )
        stake = score_of(harm, _AS_WRITTEN)
        if stake is not None and stake < 0:
            raise InputError(f"The harm is {quote(harm)}. Give a number, 0 or more.")
        return stake


def load_plan(source: str | PathLike[str] | Mapping[str, Any]) -> Plan:
    """Open a plan, to run it on new cases. This needs only the standard library.

    Args:
        source: The path of a plan.json, its content as a dict, or what `make_plan` returned.

    Returns:
        A plan, with `decide(scores)` and `save(path)`. Printing it gives its rule in words.

    Raises:
        InputError: The file is not a plan, is from a later release, or was edited wrongly.

    Example:
        >>> plan = load_plan({
        ...     "schema_version": "observerbench.plan.v2",
        ...     "steps": [{"monitor": "Rules", "allow_if": {"below": 3}},
        ...               {"monitor": "Judge", "review_if": {"above": 70}}],
        ...     "otherwise": "allow", "if_missing": "review",
        ...     "prices": {"monitors": {"Judge": 1}, "review": 20},
        ...     "promise": {"on": "spend", "amount": 1},
        ... })
        >>> plan.decide({"Rules": 5, "Judge": lambda: 85})
        PlanVerdict(action='review', called=('Rules', 'Judge'), spend=21.0)
    """
    if isinstance(source, Mapping):
        name, stored = "The plan", dict(source)
    elif isinstance(source, str | PathLike):
        name, stored = str(source), read_json_object(Path(source))
    else:
        raise InputError(f"A plan is the path of a plan.json or a dict, not {quote(source)}.")
    if isinstance(stored.get("plan"), dict):
        stored = stored["plan"]
    check_format(stored.get("schema_version"), (_FIRST_FORMAT, PLAN_FORMAT), name)
    try:
        return _plan(stored)
    except ShapeError as error:
        raise InputError(f"{name} can't be run.", [f"{error}."]) from None
    except InputError as error:
        raise InputError(f"{name} can't be run.", error.problems or [error.summary]) from None


@dataclass(frozen=True)
class _Extras:
    """The keys that can change without changing the promise."""

    salt: str = ""
    columns: dict[str, Any] = field(default_factory=dict)
    spec: dict[str, Any] | None = None
    scores_seen: dict[str, Any] | None = None


def _plan(stored: Json) -> Plan:
    extras = from_json(_Extras, stored)
    apart = ("schema_version", "in_words", "expected", *(part.name for part in fields(_Extras)))
    terms = from_json(PlanTerms, {k: v for k, v in stored.items() if k not in apart}, strict=True)
    figures, expected = stored.get("expected"), None
    if isinstance(figures, dict) and figures.get("for") == _fingerprint(stored):
        expected = from_json(Expected, figures)
    rule, columns = terms.rule(extras.salt), Columns.from_json(extras.columns)
    if stored["schema_version"] == _FIRST_FORMAT:
        columns = replace(columns, failed_steps="skip")
    return Plan(
        rule, terms.prices, terms.promise, columns, expected, extras.scores_seen, extras.spec
    )


def _nested(record: Mapping[str, Any], monitor: str) -> str:
    """The cell that a file's reader would find under this name."""
    if record and (table := as_table([dict(record)])).has(monitor):
        return table.cells(monitor)[0]
    raise InputError(f"The plan needs a score for {quote(monitor)}. If its call failed, give None.")


def _fingerprint(stored: Json) -> str:
    # A tool that rewrites JSON may turn 1.0 into 1, or reorder the keys.
    written = json.dumps([stored.get(term.name) for term in fields(PlanTerms)])
    terms = json.loads(written, parse_int=float)
    return sha256(json.dumps(terms, sort_keys=True).encode())[:16]
