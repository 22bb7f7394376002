"""The engine's measurements as resumable stages of one run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...scoring.errors import InputError
from ..ablation import Ablation, Component, Engine, Prompt, margin
from ..ablation.cached import tree_order
from ..ablation.edits import Floats, Masks
from ..config import RunOptions
from ..models import load_model
from ..resumable import Arrays, ResumableWork, estimate_seconds

PROMPTS_PER_PART = 32


class Stages:
    """A loaded model and its engine. A stage's saved work is keyed by the model and by everything
    that the stage is given."""

    def __init__(self, model: str, revision: str | None, options: RunOptions) -> None:
        self.model = load_model(
            model, revision=revision, device=options.device, dtype=options.dtype
        )
        self.engine = Engine(self.model.network)
        self.work = ResumableWork(options.work, self.model.identity)
        if self.engine.path == "hooks":
            self.work.say(
                f"{self.model.record.name} takes the hook path: a whole forward pass for each mask."
            )

    def each(
        self,
        stage: str,
        prompts: Sequence[Prompt],
        compute: Callable[[Sequence[Prompt]], Any],
        key: object = None,
        part_size: int = PROMPTS_PER_PART,
    ) -> Floats:
        """Run `compute` on some prompts at a time. It gives one row a prompt."""

        def part(some: Sequence[Prompt]) -> dict[str, NDArray[Any]]:
            rows = np.asarray(compute(some))
            if not np.isfinite(rows).all():
                raise InputError(
                    f"{self.model.record.name} gave values that are not finite ({stage}). "
                    "Try another --dtype; float32 is the safest."
                )
            return {"rows": rows}

        return self.work.map(stage, prompts, part, part_size=part_size, key=key)["rows"]

    def margins(self, name: str, prompts: Sequence[Prompt]) -> Floats:
        """The clean margin of each prompt."""
        clean = self.engine.clean_logits
        return self.each(f"Clean run, {name}", prompts, lambda some: margin(clean(some)))

    def mean_ablation(
        self, reference: Sequence[Prompt], components: Sequence[Component], positions: str
    ) -> Ablation:
        """The engine's mean ablation, saved so that every process and resumed run has the same."""
        groups = sorted({prompt.group for prompt in reference})

        def means(_: object) -> Arrays:
            found = self.engine.mean_ablation(reference, components, positions)
            tables = {"group": found.values or {}, "answers": found.answer_values}
            return {
                f"{kind}{groups.index(group)}": values
                for kind, table in tables.items()
                for group, values in table.items()
            }

        key = [list(map(str, components)), positions]
        saved = self.work.map("Reference means", [reference], means, part_size=1, key=key)
        values = {group: saved[f"group{at}"] for at, group in enumerate(groups)}
        names = {group: f"answers{at}" for at, group in enumerate(groups)}
        inside = {group: saved[name] for group, name in names.items() if name in saved}
        return Ablation(tuple(components), values, positions, answer_values=inside)

    def effects(
        self, name: str, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks
    ) -> Floats:
        """[prompts, masks]"""
        return self.each(
            f"{len(masks):,} masks, {name}",
            prompts,
            lambda some: self.engine.effects(some, ablation, masks),
            [ablation.work_key, masks],
            PROMPTS_PER_PART
            if ablation.positions == "last" and self.engine.path == "cached"
            else 8,
        )

    def seconds_for_effects(
        self, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks
    ) -> float:
        """About how long `effects` would take, from a trial on prompts of middling length."""
        typical = sorted(prompts, key=lambda prompt: len(prompt.tokens))[len(prompts) // 2 :]
        # Neighbours share work, as in the run.
        related = masks[tree_order(ablation.components, masks)]

        def trial(pairs: int) -> None:
            some = typical[: max(1, pairs // len(masks))]
            self.engine.effects(some, ablation, related[:pairs])

        return estimate_seconds(trial, len(prompts) * len(masks))

    def attributions(self, method: str, prompts: Sequence[Prompt], ablation: Ablation) -> Floats:
        """[prompts, components], by the engine's method of this name."""
        compute = getattr(self.engine, method)
        stage = method.replace("_", " ").capitalize()
        return self.each(stage, prompts, lambda some: compute(some, ablation), ablation.work_key)

    def seconds_for_gradients(self, prompts: Sequence[Prompt], ablation: Ablation) -> float:
        """About how long one forward and backward pass over the prompts would take."""
        return estimate_seconds(
            lambda count: self.engine.attributions(prompts[:count], ablation), len(prompts)
        )

    def divergences(self, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks) -> Floats:
        """KL(clean ‖ ablated) of the next token, as [prompts, masks]; the first mask is empty."""

        def divergence(prompt: Prompt) -> Floats:
            logs = self.engine.logits([prompt], ablation, masks)[0].log_softmax(-1)
            return ((logs[0] - logs) * logs[0].exp()).sum(-1).numpy()

        return self.each(
            "Collateral change",
            prompts,
            lambda some: list(map(divergence, some)),
            [ablation.work_key, masks],
            4,
        )
