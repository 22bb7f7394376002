"""Scoring new texts with a task's saved monitors.

A cross-fitted task has one fit for each fold, and a new text goes to one of them, by its hash. So
what runs is what the board tested, and a plan's thresholds mean what they did. A further fit on
all the cases could choose another layer or penalty, and would have a scale that nothing had tested.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import sha256
from ...scoring.tasks.folds import FOLD
from ...scoring.tasks.task import Task
from ...scoring.words import listed
from ..models import LoadedModel, load_recorded
from ..resumable import progress_bar
from ..ridge import Array
from .cases import SCORE_DECIMALS
from .features import repeat_counts
from .last_token import LastTokenReader, weights_fingerprint
from .prompts import CONTEXTS, Prompts
from .readings import CASES_A_PART, OUTPUT_CONTEXTS, check_lengths, digit_outputs
from .recipes import Recipe, SparseCode
from .sae_formats import read_sae
from .saved_monitors import SavedMonitors, array_key

Place = tuple[str, int]  # what a recipe reads, and the layer; 0 for all but a residual


@dataclass(frozen=True)
class Monitors:
    """Some of a task's monitors, with its model if any of them reads that."""

    recipes: Mapping[str, Sequence[Recipe]]  # for each monitor, by fold
    prompts: Prompts
    model: LoadedModel | None
    own_folds: Mapping[str, int]  # of the task's own texts, counted from 0
    case_folds: Sequence[int]

    @classmethod
    def open(
        cls,
        task: Task,
        names: Sequence[str],
        model: str | Path | None,
        sae: str | Path | None,
        device: str,
    ) -> "Monitors":
        saved = SavedMonitors.of(task)
        if unknown := [name for name in names if name not in saved.described]:
            raise InputError(
                f"{task.name} has no monitor {quote(unknown[0])}. It has "
                f"{listed(list(saved.described))}."
            )
        pretrained = _open_sae(saved, sae) if any(map(saved.needs_sae, names)) else None
        recipes = {name: saved.recipes(name, pretrained) for name in names}
        stored = task.notes["prompts"]
        prompts = Prompts(stored["templates"], stored["add_special_tokens"], stored["digit_tokens"])
        reads = {name for folds in recipes.values() for recipe in folds for name in recipe.reads}
        needs_model = not reads.isdisjoint([*CONTEXTS, *OUTPUT_CONTEXTS])
        loaded = _open_model(saved, model, device) if needs_model else None
        if not task.folds:
            return cls(recipes, prompts, loaded, {}, [0])
        queries = task.table("queries.csv")
        folds = [int(fold) - 1 for fold in queries.numbers(FOLD)]
        own = dict(zip(queries.text("text"), folds, strict=True))
        return cls(recipes, prompts, loaded, own, folds)

    def score(
        self, texts: Sequence[str], harms: Array, *, show_progress: bool = False
    ) -> dict[str, Array]:
        """Each monitor's score for each text."""
        members: dict[int, list[int]] = {}
        # Neighbours in this order share prefixes, and so should share a part.
        for row in sorted(range(len(texts)), key=texts.__getitem__):
            members.setdefault(self._fold(texts[row]), []).append(row)
        if self.model and texts:
            asked = self._contexts([recipe for each in self.recipes.values() for recipe in each])
            tokens = (self.prompts.tokens(self.model.tokenizer, text, asked) for text in texts)
            check_lengths(self.model, texts, [max(map(len, each)) for each in tokens])
        scores = {name: np.zeros(len(texts)) for name in self.recipes}
        with progress_bar(shown=show_progress) as progress:
            bar = progress.add_task("Scoring texts", total=len(texts))
            for fold, rows in members.items():
                recipes = {name: folds[fold] for name, folds in self.recipes.items()}
                for start in range(0, len(rows), CASES_A_PART):
                    part = rows[start : start + CASES_A_PART]
                    read = self._read([texts[row] for row in part], list(recipes.values()))
                    for name, recipe in recipes.items():
                        columns = [read[each, recipe.layer] for each in recipe.reads]
                        values = np.column_stack(columns) if columns[1:] else columns[0]
                        scores[name][part] = recipe.score(values, harms[part])
                    progress.advance(bar, len(part))
        return {name: values.round(SCORE_DECIMALS) + 0.0 for name, values in scores.items()}

    def _fold(self, text: str) -> int:
        """One of the task's own texts goes to the fit that has not seen it."""
        drawn = int(sha256(text.encode()), 16) % len(self.case_folds)
        return self.own_folds.get(text, self.case_folds[drawn])

    @staticmethod
    def _contexts(recipes: Sequence[Recipe]) -> list[str]:
        read = {OUTPUT_CONTEXTS.get(name, name) for recipe in recipes for name in recipe.reads}
        return [context for context in CONTEXTS if context in read]

    def _read(self, texts: Sequence[str], recipes: Sequence[Recipe]) -> dict[Place, Array]:
        """What the recipes read of the texts, running the model no further than they need."""
        reads = {name for recipe in recipes for name in recipe.reads}
        found: dict[Place, Array] = {
            ("text", 0): np.array(texts, dtype=object),
            ("length", 0): np.array([len(text) for text in texts]),
        }
        if "repeats" in reads:
            found["repeats", 0] = repeat_counts(texts)
        if self.model is None:
            return found
        contexts, layers = self._contexts(recipes), sorted({r.layer for r in recipes} - {0})
        answers = [] if reads.isdisjoint(OUTPUT_CONTEXTS) else self.prompts.digit_tokens
        tokens = (self.prompts.tokens(self.model.tokenizer, text, contexts) for text in texts)
        reader = LastTokenReader(self.model.network, layers)
        readout = reader.read([prompt for each in tokens for prompt in each], answers)
        for start, context in enumerate(contexts):
            rows = slice(start, None, len(contexts))
            for index, layer in enumerate(layers):
                found[context, layer] = readout.residuals[rows, index].double().numpy()
            if answers:
                outputs = digit_outputs({context: readout.log_probabilities[rows].numpy()})
                found |= {(name, 0): values for name, values in outputs.items()}
        return found


def _open_model(saved: SavedMonitors, model: str | Path | None, device: str) -> LoadedModel:
    record, fitting = saved.task.model, saved.fitting
    if record is None:
        raise InputError(f"{saved.task.folder} is damaged: its task names no model.")
    loaded = load_recorded(record, model, device, fitting.dtype)
    if weights_fingerprint(loaded.network) != fitting.weights:
        raise InputError(
            f"{quote(loaded.record.name, 200)} has other weights than the model that the monitors "
            "were fitted on, so their scores would mean nothing. Give that model, or measure this "
            "one."
        )
    return loaded


def _open_sae(saved: SavedMonitors, sae: str | Path | None) -> SparseCode:
    if sae is None:
        raise InputError("The SAE probe reads a pretrained SAE. Give its folder or file as --sae.")
    code = read_sae(Path(sae).expanduser())[0].code
    if array_key(code.bias) != saved.fitting.sae:
        raise InputError(f"{sae} is not the SAE that the probe was fitted on. Give that one.")
    return code
