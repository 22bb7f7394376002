"""A run's YAML config and command-line options."""

from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import yaml

from ..scoring.errors import InputError, quote
from ..scoring.files import Json, read_bytes

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

CONFIGS = Path(__file__).parent / "configs"

Config = TypeVar("Config", bound="DataclassInstance")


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
    if not isinstance(config, dict) or not isinstance(config.get("quick", {}), dict):
        raise InputError(f"{path} must hold `key: value` lines, as must its `quick:` section.")
    smaller = config.pop("quick", {})
    if quick:
        # Its own version, so that a quick run is never ranked with a full one.
        config |= {**smaller, "version": f"{config.get('version', 'v1')}-quick"}
    return {**config, "name": name}


def parse_config(shape: type[Config], values: Json) -> Config:
    """Fill a config dataclass, listing unknown, missing and mistyped keys at once."""
    known = {field.name: field for field in fields(shape)}
    problems = [
        f"{quote(key)} is not a setting. Use: {', '.join(known)}."
        for key in values
        if key not in known
    ]
    parsed: dict[str, Any] = {}
    for key, field in known.items():
        if key not in values:
            if field.default is MISSING and field.default_factory is MISSING:
                problems.append(f"{key!r} is missing. Add it.")
            continue
        try:
            parsed[key] = _convert(values[key], field.type)
        except (TypeError, ValueError):
            wanted = getattr(field.type, "__name__", field.type)
            problems.append(f"{key!r} is {quote(values[key])}; it must be of type {wanted}.")
    if problems:
        raise InputError("The config can't be used.", problems)
    return shape(**parsed)


def _convert(value: Any, wanted: Any) -> Any:
    if wanted is float and not isinstance(value, bool):
        return float(value)  # YAML reads 1e-4 as text
    origin = getattr(wanted, "__origin__", wanted)
    if origin in (list, tuple):
        if not isinstance(value, list):
            raise TypeError
        return origin(_convert(item, wanted.__args__[0]) for item in value)
    if origin in (int, str, bool, dict) and type(value) is not origin:
        raise TypeError
    return value
