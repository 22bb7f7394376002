"""A task's fitted observers as JSON and safetensors, so that opening them runs no code."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ...scoring.errors import InputError
from ...scoring.storage.files import Json, check_format, json_bytes, parse_json_object, sha256
from ...scoring.tasks.task import Task, damaged
from ..ridge import Array
from .recipes import Recipe, SparseCode, Step

MONITORS_FORMAT = "observerbench.monitors.v1"
MONITORS_FILE, ARRAYS_FILE = "monitors.json", "monitors.safetensors"
STEPS = {step.__name__: step for step in get_args(Step)}
# Stands for a pretrained SAE's encoder, which is too large to copy into every task.
PRETRAINED = "PretrainedSae"


@dataclass(frozen=True)
class Fitting:
    """What the monitors were fitted on, and so what they must be run with."""

    dtype: str
    weights: str  # the model's fingerprint
    model_is_folder: bool  # for people: `load_recorded` knows a folder by its lack of a revision
    sae: str | None = None  # a pretrained SAE's fingerprint


def monitor_files(
    fitting: Fitting, recipes: Mapping[str, Sequence[Recipe]], pretrained: SparseCode | None
) -> dict[str, bytes]:
    """`recipes` has one for each fold. An array that several share is stored once."""
    arrays: dict[str, Array] = {}

    def stored(value: object) -> object:
        if isinstance(value, list):
            return {"texts": keep(np.frombuffer(json.dumps(value).encode(), np.uint8))}
        return {"array": keep(value)} if isinstance(value, np.ndarray) else value

    def keep(array: Array) -> str:
        arrays[key := array_key(array)] = np.ascontiguousarray(array)
        return key

    def described(step: Step) -> Json:
        if isinstance(step, SparseCode):
            if pretrained:
                return {"step": PRETRAINED}
            step = replace(step, encoder=step.encoder.astype(np.float32))
        values = {field.name: stored(getattr(step, field.name)) for field in fields(step)}
        return {"step": type(step).__name__, **values}

    monitors = {
        name: [vars(recipe) | {"steps": list(map(described, recipe.steps))} for recipe in folds]
        for name, folds in recipes.items()
    }
    manifest = {"schema_version": MONITORS_FORMAT, "fitting": vars(fitting), "monitors": monitors}
    return {MONITORS_FILE: json_bytes(manifest), ARRAYS_FILE: save(arrays)}


def array_key(array: Array) -> str:
    return sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes())[:16]


@dataclass(frozen=True)
class SavedMonitors:
    task: Task
    fitting: Fitting
    described: Mapping[str, Sequence[Json]]
    arrays: Mapping[str, Array]

    @classmethod
    def of(cls, task: Task) -> "SavedMonitors":
        if MONITORS_FILE not in task.files:
            raise InputError(
                f"{task.name} has no saved monitors. `measure safety` saves them, so give a folder "
                "that it wrote. If an older release wrote this one, measure it again."
            )
        stored = parse_json_object(task.read(MONITORS_FILE), MONITORS_FILE)
        check_format(stored.get("schema_version"), MONITORS_FORMAT, MONITORS_FILE)
        try:
            arrays = load(task.read(ARRAYS_FILE))
            return cls(task, Fitting(**stored["fitting"]), dict(stored["monitors"]), arrays)
        except (KeyError, TypeError, SafetensorError) as error:
            raise damaged(task.folder / MONITORS_FILE, error) from None

    def needs_sae(self, name: str) -> bool:
        return any(step["step"] == PRETRAINED for step in self.described[name][0]["steps"])

    def needs_harm(self, name: str) -> bool:
        return self.described[name][0]["harm_offset"] is not None

    def recipes(self, name: str, pretrained: SparseCode | None = None) -> list[Recipe]:
        def value(stored: Any) -> Any:
            if not isinstance(stored, dict):
                return stored
            if "texts" in stored:
                return json.loads(self.arrays[stored["texts"]].tobytes())
            return self.arrays[stored["array"]]

        def step(stored: Json) -> Any:
            if stored["step"] == PRETRAINED:
                return pretrained
            values = {key: value(each) for key, each in stored.items() if key != "step"}
            return STEPS[stored["step"]](**values)

        try:
            return [
                Recipe(
                    tuple(fold["reads"]),
                    fold["layer"],
                    tuple(map(step, fold["steps"])),
                    fold["harm_offset"],
                )
                for fold in self.described[name]
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(self.task.folder / MONITORS_FILE, error) from None
