"""ObserverCards, in the format of each kind of task, and their one validator."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, quote
from ..storage.files import Json, check_format, json_bytes, parse_json_object, read_bytes
from .kinds import KINDS, kind_named
from .task import ACCESS_LEVELS

MAX_CARD_BYTES = 64 * 1024
UNDECLARED = "undeclared"
NOT_STATED = "Not stated."


@dataclass(frozen=True)
class CardFormat:
    """`required` keys hold text that is not blank. `reads_key` says what the observer reads."""

    schema: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ("known_failure_modes", "metadata")
    reads_key: str = "observer_input"
    # What is known of every observer of the kind, with no card to say so.
    known_access: str = UNDECLARED
    known_input: str = NOT_STATED


COMMON_KEYS = (
    "observer_name",
    "observer_version",
    "observer_family",
    "access_regime",
    "fit_procedure",
    "implementation",
)
ACCESS_MEANINGS = {
    "inputs": "the case's own text and fields",
    "outputs": "the model's outputs, from forward passes",
    "internals": "activations or gradients inside the model",
    UNDECLARED: "not stated on its card",
}


def card_formats() -> dict[str, CardFormat]:
    return {kind: kind_named(kind).card for kind in KINDS}


def make_card(
    kind: str,
    name: str,
    *,
    title: str,
    family: str,
    access: str,
    reads: str,
    fit: str,
    implementation: str,
    failure_modes: Iterable[str] = (),
    meaning: str = "",
    forward_passes: int | None = None,
    version: str = "1",
) -> Json:
    form = kind_named(kind).card
    card: Json = {
        "schema_version": form.schema,
        "observer_name": name,
        "observer_version": version,
        "observer_family": family,
        "access_regime": ACCESS_MEANINGS.get(access, access),
        form.reads_key: reads,
        "fit_procedure": fit,
        "implementation": implementation,
        "known_failure_modes": list(failure_modes),
    }
    metadata: Json = {"title": title} | ({} if access == UNDECLARED else {"access_level": access})
    if "risk_score_meaning" in form.required:
        card["risk_score_meaning"] = meaning or "A higher score is acted on first."
        card["requires_white_box_access"] = None if access == UNDECLARED else access == "internals"
        card["additional_forward_passes"] = forward_passes
    elif forward_passes is not None:
        metadata["additional_forward_passes"] = forward_passes
    return validate_card({**card, "metadata": metadata}, kind)


def plain_card(kind: str, name: str, implementation: str) -> Json:
    """What can be said of an observer without asking."""
    form = kind_named(kind).card
    return make_card(
        kind,
        name,
        title=name,
        family="not stated",
        access=form.known_access,
        reads=form.known_input,
        fit=NOT_STATED,
        implementation=implementation,
    )


def open_card(card: object, kind: str) -> Json | None:
    """A user's card, given as a dict or as a file's path."""
    if card is None:
        return None
    if isinstance(card, dict):
        return validate_card(card, kind)
    if not isinstance(card, str | os.PathLike):
        raise InputError(
            f"The card is of type {type(card).__name__}. Give a dict or a file's path."
        )
    return read_card(read_bytes(Path(card), MAX_CARD_BYTES), Path(card).name, kind)


def read_card_file(path: Path, kind: str) -> Json:
    return read_card(read_bytes(path, MAX_CARD_BYTES), str(path), kind)


def read_card(data: bytes, name: str, kind: str | None = None) -> Json:
    if len(data) > MAX_CARD_BYTES:
        raise InputError(f"{name} has {len(data):,} bytes; a card may have {MAX_CARD_BYTES:,}.")
    return validate_card(parse_json_object(data, name), kind, name)


def validate_card(card: Json, kind: str | None = None, name: str = "The card") -> Json:
    """Return the card, or list everything that is wrong with it."""
    if problems := card_problems(card, kind):
        raise InputError(f"{name} is not a valid ObserverCard.", problems)
    return card


def card_problems(card: Json, kind: str | None = None) -> list[str]:
    form = kind_named(kind or card_kind(card)).card
    try:
        # The original's own tools accept a card that names no format.
        check_format(card.get("schema_version", form.schema), form.schema, "It")
    except InputError as error:
        return [str(error)]
    problems = [f"{key} is missing. Add it, as text." for key in form.required if key not in card]
    for key, value in card.items():
        if key not in (*form.required, *form.optional, "schema_version"):
            problems.append(f"{quote(key)} is not a card field. Move it under metadata.")
        elif wanted := _wanted_instead(key, value):
            problems.append(f"{key} is {quote(value)}; it must be {wanted}.")
    return problems + _metadata_problems(card) or _unwritable(card)


def card_kind(card: Json) -> str:
    """The kind that a card's format names."""
    stem = str(card.get("schema_version")).rpartition(".v")[0]
    for kind, form in card_formats().items():
        if stem == form.schema.rpartition(".v")[0]:
            return kind
    raise InputError("The card's schema_version names no kind of task.")


def access_level(card: Json) -> str:
    """The level at which the card's observer is ranked."""
    white_box = card.get("requires_white_box_access")
    implied = UNDECLARED if white_box is None else "internals" if white_box else "outputs"
    return str(card.get("metadata", {}).get("access_level", implied))


def card_title(card: Json) -> str:
    title = card.get("metadata", {}).get("title")
    return str(title if _is_text(title) else card["observer_name"])


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _wanted_instead(key: str, value: object) -> str | None:
    if key == "known_failure_modes":
        fits = isinstance(value, list) and all(map(_is_text, value))
        return None if fits else "a list of sentences"
    if key == "metadata":
        return None if isinstance(value, dict) else "an object"
    if key == "requires_white_box_access":
        return None if value is None or isinstance(value, bool) else "true, false or null"
    if key == "additional_forward_passes":
        whole = type(value) is int or (type(value) is float and value.is_integer())
        fits = value is None or (whole and isinstance(value, int | float) and value >= 0)
        return None if fits else "a whole number, 0 or more, or null"
    return None if _is_text(value) else "text that is not blank"


def _unwritable(card: Json) -> list[str]:
    """Python reads more than JSON allows, and a card is hashed and published as JSON."""
    try:
        json_bytes(card)
    except UnicodeError:
        return ["It holds half of a character, such as \\ud83d. Save it again as UTF-8."]
    except (ValueError, TypeError, RecursionError):
        return ["Its metadata holds a value that JSON lacks, such as NaN. Write null instead."]
    return []


def _metadata_problems(card: Json) -> list[str]:
    metadata = card.get("metadata")
    if not isinstance(metadata, dict) or "access_level" not in metadata:
        return []
    level = metadata["access_level"]
    if level not in ACCESS_LEVELS:
        return [f"metadata.access_level is {quote(level)}; use {', '.join(ACCESS_LEVELS)}."]
    white_box = card.get("requires_white_box_access")
    if isinstance(white_box, bool) and white_box != (level == "internals"):
        return [
            f"metadata.access_level is {level!r}, but requires_white_box_access is "
            f"{str(white_box).lower()}. Only 'internals' is white-box: make them agree."
        ]
    return []
