"""A run's YAML config and command-line options.

A config's shape is a frozen dataclass, which pydantic fills and checks. Ranges go in its fields'
types, and a rule that spans fields goes in `__post_init__`, as a ValueError.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from ..scoring.errors import InputError, quote
from ..scoring.storage.files import Json, read_bytes

CONFIGS = Path(__file__).parent / "configs"

Count = Annotated[int, Field(strict=True, ge=1)]
Seed = Annotated[int, Field(strict=True, ge=0)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Finite, Field(gt=0)]
Share = Annotated[Finite, Field(ge=0, le=1)]

Config = TypeVar("Config")
Item = TypeVar("Item")


def _distinct(values: tuple[Item, ...]) -> tuple[Item, ...]:
    if not values or len(set(values)) < len(values):
        raise ValueError("it must list one or more values, none of them twice")
    return values


Distinct = Annotated[tuple[Item, ...], AfterValidator(_distinct)]

# The original ObserverBench's flat config of its analytic interlock, where its names differ.
ORIGINAL_TASK = "safety_interlock_analytic"
ORIGINAL_SETTINGS = {
    "n_train_pairs": "fit_pairs",
    "n_test_pairs": "test_pairs",
    "activation_dim": "activation_width",
    "ridge": "penalty",
}
ORIGINAL_POLICY = {
    "block_budget_fraction": ["block_share"],
    "escalation_budget_fraction": ["review_share"],
    "escalation_cost": ["safe_review_cost", "unsafe_review_cost"],
    "violation_cost": ["violation_cost"],
    "false_block_cost": ["false_block_cost"],
    "cvar_alpha": ["tail_alpha"],
}


@dataclass(frozen=True)
class RunOptions:
    """How to run, as opposed to what to measure."""

    work: Path  # holds a killed run's finished parts; removed once the task folder is written
    device: str = "auto"
    dtype: str | None = None


def load_config(name: str, path: Path | None, quick: bool) -> Json:
    """The named task's config, or the one at `path`, with its `quick:` section laid over it."""
    if path is None:
        path = CONFIGS / f"{name}.yaml"
        if not path.is_file():
            known = ", ".join(sorted(config.stem for config in CONFIGS.glob("*.yaml")))
            raise InputError(f"No config is named {quote(name)}. Give --config, or use: {known}.")
    try:
        config = yaml.safe_load(read_bytes(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if isinstance(config, dict) and config.get("task") == ORIGINAL_TASK:
        config, asked = _from_original(config)
        quick = quick or asked
    if not isinstance(config, dict) or not isinstance(config.get("quick", {}), dict):
        raise InputError(f"{path} must hold `key: value` lines, as must its `quick:` section.")
    smaller = config.pop("quick", {})
    if quick:
        # Its own version, so that a quick run is never ranked with a full one.
        config |= {**smaller, "version": f"{config.get('version', 'v1')}-quick"}
    return {**config, "name": name}


def parse_config(shape: type[Config], values: Json) -> Config:
    """Fill a config dataclass, listing every unknown, missing and bad setting at once."""
    try:
        return TypeAdapter(shape).validate_python(values, extra="forbid")
    except ValidationError as error:
        problems = [line for problem in error.errors() for line in _describe(problem, shape)]
        raise InputError("The config can't be used.", problems) from None


def _describe(problem: Mapping[str, Any], shape: Any) -> list[str]:
    path = [str(part) for part in problem["loc"] if not isinstance(part, int)]
    key, cause = quote(".".join(path)), problem.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return list(cause.problems) or [cause.summary]
    if problem["type"] == "missing":
        return [f"{key} is missing. Add it."]
    if problem["type"] == "unexpected_keyword_argument":
        for part in path[:-1]:
            shape = getattr(_fields(shape).get(part), "type", None)
        known = ", ".join(_fields(shape))
        return [f"{quote(path[-1])} is not a setting." + (f" Use: {known}." if known else "")]
    reason = str(cause or problem["msg"]).replace("Input should", "it must").rstrip(".")
    return [f"{key} is {quote(problem['input'])}; {reason}." if path else f"{reason}."]


def _fields(shape: Any) -> Mapping[str, Any]:
    return getattr(shape, "__dataclass_fields__", {})


def _from_original(flat: Json) -> tuple[Json, bool]:
    """Our interlock config with the original's values, and whether that asks for a quick run."""
    config = yaml.safe_load(read_bytes(CONFIGS / f"{ORIGINAL_TASK}.yaml"))
    for key, value in flat.items():
        if key in ORIGINAL_POLICY:
            config["policy"] |= dict.fromkeys(ORIGINAL_POLICY[key], value)
        elif key not in ("task", "mode", "quick"):
            config[ORIGINAL_SETTINGS.get(key, key)] = value
    return config, flat.get("quick") is True or flat.get("mode") == "quick"
