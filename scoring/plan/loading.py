"""Opening a plan.json. Standard library only."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, quote
from ..inputs import Columns
from ..storage.files import Json, check_format, read_json_object
from .deployed import PLAN_FORMAT, Expected, Plan, is_unedited
from .figures import Estimate
from .limits import Limit, Prices
from .rule_json import fields, finite, rule_from_json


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
        ...     "schema_version": "observerbench.plan.v1",
        ...     "steps": [{"monitor": "Rules", "allow_if": {"below": 3}},
        ...               {"monitor": "Judge", "review_if": {"above": 70}}],
        ...     "otherwise": "allow", "if_missing": "review",
        ...     "prices": {"monitors": {"Judge": 1}, "review": 20},
        ...     "promise": {"on": "spend", "amount": 1},
        ... })
        >>> plan.decide({"Rules": 5, "Judge": lambda: 85})
        Verdict(action='review', called=('Rules', 'Judge'), spend=21.0)
    """
    if isinstance(source, Mapping):
        name, stored = "The plan", dict(source)
    elif isinstance(source, str | PathLike):
        name, stored = str(source), read_json_object(Path(source))
    else:
        raise InputError(f"A plan is the path of a plan.json or a dict, not {quote(source)}.")
    if isinstance(stored.get("plan"), dict):
        stored = stored["plan"]
    check_format(stored.get("schema_version"), PLAN_FORMAT, name)
    try:
        return _plan(stored)
    except InputError as error:
        raise InputError(f"{name} can't be run.", error.problems or [error.summary]) from None


def _plan(stored: Json) -> Plan:
    needed = ("schema_version", "steps", "otherwise", "if_missing", "prices", "promise")
    fields(stored, "It", needed, ("in_words", "expected", "columns"))
    prices = fields(stored["prices"], "prices", ("monitors", "review"))
    if not isinstance(named := prices["monitors"], dict):
        raise InputError("monitors in prices must be an object, from each name to its price.")
    promise = fields(stored["promise"], "promise", ("on", "amount"), list(Limit.__annotations__))
    numbers: Json = {
        key: finite(value, f"{key} in promise")
        for key, value in promise.items()
        if key not in ("on", "of") and (key, value) != ("attack_rate", None)
    }
    columns = stored.get("columns", {})
    return Plan(
        rule_from_json(stored),
        Prices(
            {name: finite(price, f"The price of {quote(name)}") for name, price in named.items()},
            finite(prices["review"], "The price of a review"),
        ),
        Limit(**promise | numbers),
        Columns.from_json(fields(columns, "columns", (), list(Columns.__annotations__))),
        _expected(stored["expected"]) if is_unedited(stored) else None,
    )


def _expected(stored: Json) -> Expected:
    names = list(Expected.__annotations__)
    fields(stored, "expected", ["for", *names])

    def estimate(name: str) -> Estimate:
        part = fields(stored[name], f"{name} in expected", ("value", "interval"))
        ends = part["interval"] if isinstance(part["interval"], list) else []
        interval = [finite(end, f"The interval of {name}") for end in ends]
        return Estimate(finite(part["value"], name), interval if len(interval) == 2 else None)

    harm, reviews, spend, missing = map(estimate, names[:4])
    return Expected(harm, reviews, spend, missing, *(finite(stored[n], n) for n in names[4:]))
