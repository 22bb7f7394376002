"""JSON Schemas for ObserverCards, made from the table that the validator reads."""

from ...storage.files import Json, json_bytes
from ..cards import ACCESS_MEANINGS, card_formats
from ..task import ACCESS_LEVELS

TEXT = {"type": "string", "pattern": r"\S"}
SHAPES: dict[str, Json] = {
    "known_failure_modes": {"type": "array", "items": TEXT},
    "requires_white_box_access": {"type": ["boolean", "null"]},
    "additional_forward_passes": {"type": ["integer", "null"], "minimum": 0},
    "metadata": {
        "type": "object",
        "properties": {
            "access_level": {
                "enum": list(ACCESS_LEVELS),
                "description": " ".join(
                    f"{level}: {ACCESS_MEANINGS[level]}." for level in ACCESS_LEVELS
                ),
            }
        },
    },
}
DESCRIPTIONS = {
    "observer_name": "What the observer is called.",
    "observer_version": "Changes whenever its predictions do.",
    "observer_family": "The kind of method, such as a linear probe.",
    "access_regime": "What access to the model it needs, in words.",
    "observer_input": "What it reads.",
    "measurement_basis": "The measurements that it is fitted on.",
    "fit_procedure": "How it was fitted and chosen, and on what data.",
    "implementation": "Where its code is. A submission gives an HTTPS link pinned to a commit.",
    "risk_score_meaning": "What a higher score means.",
    "known_failure_modes": "Where it is known to go wrong, a sentence each.",
    "requires_white_box_access": "Whether it reads activations or gradients.",
    "additional_forward_passes": "Forward passes for a case, beyond the one that made the action.",
    "metadata": "Anything else. Boards read title and access_level.",
}


def card_schema(kind: str) -> Json:
    form = card_formats()[kind]
    fields = {
        key: {"description": DESCRIPTIONS[key], **SHAPES.get(key, TEXT)}
        for key in (*form.required, *form.optional)
    }
    schema: Json = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"ObserverCard for {kind} tasks",
        "type": "object",
        "properties": {"schema_version": {"const": form.schema}, **fields},
        "required": list(form.required),
        "additionalProperties": False,
    }
    if "requires_white_box_access" in fields:
        schema["allOf"] = [_white_box_rule(level) for level in ACCESS_LEVELS]
    return schema


def schema_files() -> dict[str, bytes]:
    """Each schema, under the name of the format that it describes."""
    return {
        f"{form.schema}.json": json_bytes(card_schema(kind))
        for kind, form in card_formats().items()
    }


def _white_box_rule(level: str) -> Json:
    stated = {"properties": {"access_level": {"const": level}}, "required": ["access_level"]}
    return {
        "if": {"properties": {"metadata": stated}, "required": ["metadata"]},
        "then": {
            "properties": {"requires_white_box_access": {"enum": [level == "internals", None]}}
        },
    }
