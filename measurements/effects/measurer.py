"""The engine's measurements as resumable stages of one run."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...scoring.errors import InputError
from ..ablation import Ablation, Engine, Head, Prompt
from ..ablation.terms import Floats, Masks
from ..config import RunOptions
from ..models import LoadedModel
from ..work import Work

PROMPTS_PER_PART = 32


class Measurer:
    """A stage's saved work is keyed by the model and by everything that the stage is given."""

    def __init__(self, model: LoadedModel, options: RunOptions) -> None:
        self.model = model
        self.engine = Engine(model.network)
        self.work = Work(options.work, model.identity)
        if self.engine.path == "hooks" and self.work.writes_output:
            print(
                f"{model.record.name} is not a model that the cached path knows, so it takes the "
                "hook path: a whole forward pass for each mask.",
                file=sys.stderr,
            )

    def each(
        self,
        stage: str,
        prompts: Sequence[Prompt],
        compute: Callable[[Sequence[Prompt]], Any],
        key: object = None,
        part_size: int = PROMPTS_PER_PART,
    ) -> Floats:
        """One row a prompt."""

        def part(some: Sequence[Prompt]) -> dict[str, NDArray[Any]]:
            rows = np.asarray(compute(some))
            if not np.isfinite(rows).all():
                raise InputError(
                    f"{self.model.record.name} gave values that are not finite ({stage}). "
                    "Try --dtype float32 or bfloat16."
                )
            return {"rows": rows}

        return self.work.map(stage, prompts, part, part_size=part_size, key=key)["rows"]

    def clean_logits(self, name: str, prompts: Sequence[Prompt]) -> Floats:
        return self.each(f"Clean run, {name}", prompts, self.engine.clean_logits)

    def head_outputs(self, reference: Sequence[Prompt], heads: Sequence[Head]) -> Floats:
        return self.each(
            "Reference means", reference, lambda some: self.engine.head_outputs(some, heads), heads
        )

    def effects(
        self, name: str, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks
    ) -> Floats:
        return self.each(
            f"{len(masks):,} masks, {name}",
            prompts,
            lambda some: self.engine.effects(some, ablation, masks),
            [ablation, masks],
        )

    def attributions(self, prompts: Sequence[Prompt], ablation: Ablation) -> Floats:
        return self.each(
            "Attributions", prompts, lambda some: self.engine.attributions(some, ablation), ablation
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
            [ablation, masks],
            4,
        )
