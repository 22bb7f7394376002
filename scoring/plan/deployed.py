"""A finished plan, and its decision on one new case. Standard library only."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, quote
from ..inputs import Columns, score_of
from ..storage.files import Json, json_bytes, sha256
from ..storage.outputs import save_outputs
from ..tables import as_table
from .figures import Estimate
from .limits import Limit, Prices
from .rule_json import rule_to_json
from .rules import REVIEW, Rule
from .wording import promise_in_words, rule_in_words

PLAN_FORMAT = "observerbench.plan.v1"
# What a person may edit. The expected figures hold only while these are as they were made.
_TERMS = ("steps", "otherwise", "if_missing", "prices", "promise")
_AS_WRITTEN = Columns()
_NOT_GIVEN: Any = object()


@dataclass(frozen=True)
class Expected:
    """What the plan should do on new traffic. Shares and spend are of the cases that it limits.

    Attributes:
        missing: The share of cases that lack a score that the plan needs.
        limit_if_unlabelled: The limit for all traffic, when honest cases can't be told apart.
    """

    harm_stopped: Estimate
    reviews: Estimate
    spend: Estimate
    missing: Estimate
    review_catch_rate: float
    limit_if_unlabelled: float


@dataclass(frozen=True)
class Verdict:
    """What to do with a case (`review` or `allow`), the monitors called, and the spend."""

    action: str
    called: tuple[str, ...]
    spend: float


@dataclass(frozen=True)
class Plan:
    """A rule with its prices and its promise, as `load_plan` returns it.

    Attributes:
        columns: How the cases that made it were read, and so how new ones are.
        expected: None once the rule, prices or promise in its file have been edited.
    """

    rule: Rule
    prices: Prices
    limit: Limit
    columns: Columns
    expected: Expected | None

    def __str__(self) -> str:
        return "\n".join(rule_in_words(self.rule))

    @property
    def monitors(self) -> tuple[str, ...]:
        """The monitors that the plan may call."""
        return self.rule.monitors

    def decide(self, scores: Mapping[str, Any], harm: float | None = _NOT_GIVEN) -> Verdict:
        """Decide one case.

        Args:
            scores: For each monitor, its score as the planning files had it, or a function of no
                arguments that returns it. A function is called at most once, and only if the plan
                needs it. None and NaN are missing, text is read as it was in the files, and a list
                holds the steps of a trajectory. A record may be nested, as in a JSON file.
            harm: The harm at stake, if the plan weighs by it. It may be in `scores` instead, under
                the name of its column.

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
            return score_of(value() if callable(value) else value, self.columns, monitor)

        stake = self._harm(scores, harm) if self.rule.needs_harm else None
        return self.verdict(*self.rule.decide(call, stake))

    def verdict(self, action: str, called: Mapping[str, object]) -> Verdict:
        spend = self.prices.of(called) + (self.prices.review if action == REVIEW else 0.0)
        return Verdict(action, tuple(called), spend)

    def to_json(self) -> Json:
        """What plan.json holds."""
        prices = {"monitors": dict(self.prices.monitors), "review": self.prices.review}
        terms = {**rule_to_json(self.rule), "prices": prices, "promise": asdict(self.limit)}
        return {
            "schema_version": PLAN_FORMAT,
            "in_words": [*rule_in_words(self.rule), promise_in_words(self.limit)],
            **terms,
            "expected": self.expected and {"for": _fingerprint(terms), **asdict(self.expected)},
            "columns": self.columns.to_json(),
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write the plan's file. Only one that this program wrote, and is unedited, is replaced."""
        path = Path(path)
        save_outputs(path.parent, {path.name: json_bytes(self.to_json())})

    def _harm(self, scores: Mapping[str, Any], harm: Any) -> float | None:
        if harm is _NOT_GIVEN and (harm := scores.get(self.columns.harm or "", harm)) is _NOT_GIVEN:
            raise InputError(
                "The plan weighs by the harm at stake. Give `harm`, or None if unknown."
            )
        stake = score_of(harm, _AS_WRITTEN)
        if stake is not None and stake < 0:
            raise InputError(f"The harm is {quote(harm)}. Give a number, 0 or more.")
        return stake


def _nested(record: Mapping[str, Any], monitor: str) -> str:
    """The cell that a file's reader would find under this name."""
    if record and (table := as_table([dict(record)])).has(monitor):
        return table.cells(monitor)[0]
    raise InputError(f"The plan needs a score for {quote(monitor)}. If its call failed, give None.")


def is_unedited(stored: Json) -> bool:
    expected = stored.get("expected")
    return isinstance(expected, dict) and expected.get("for") == _fingerprint(stored)


def _fingerprint(stored: Json) -> str:
    # A tool that rewrites JSON may turn 1.0 into 1, or reorder the keys.
    terms = json.loads(json.dumps([stored.get(key) for key in _TERMS]), parse_int=float)
    return sha256(json.dumps(terms, sort_keys=True).encode())[:16]
