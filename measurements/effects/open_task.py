"""A measured effect task together with its model, rebuilt from the task's folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ...scoring.errors import InputError
from ...scoring.tasks.task import Task
from ..ablation import Ablation, Component, Engine, Prompt, parse_component
from ..ablation.edits import Masks, from_bits
from ..models import DTYPES, LoadedModel, load_recorded
from .ioi_prompts import Sentence
from .live_search import LiveLab, SearchResult, live_search


@dataclass(frozen=True)
class OpenTask:
    """What a method needs to run the task's model. Each part is made when first asked for.

    The test prompts are for checking the measurements: an observer may not use them.
    """

    task: Task
    model: LoadedModel
    engine: Engine

    @cached_property
    def components(self) -> tuple[Component, ...]:
        """The heads and MLPs, in mask order."""
        return tuple(map(parse_component, self.task.settings["heads"]))

    @cached_property
    def ablation(self) -> Ablation:
        """The task's own edit. Means take one pass over the reference prompts."""
        kind = self.task.settings.get("ablation", "mean")
        positions = self.task.settings.get("positions", "last")
        if kind == "mean":
            return self.engine.mean_ablation(self.reference_prompts, self.components, positions)
        return Ablation(self.components, None, positions, counterfactual=kind == "counterfactual")

    @cached_property
    def reference_prompts(self) -> list[Prompt]:
        """The prompts that the means are taken over; none for another kind of ablation."""
        is_mean = self.task.settings.get("ablation", "mean") == "mean"
        return self._prompts("reference") if is_mean else []

    @cached_property
    def fit_prompts(self) -> list[Prompt]:
        return self._prompts("fit")

    @cached_property
    def test_prompts(self) -> list[Prompt]:
        return self._prompts("test")

    @property
    def query_ids(self) -> list[str]:
        return self.task.table("queries.csv").text("query_id")

    @property
    def query_masks(self) -> Masks:
        """[queries, components], in the order of `query_ids`."""
        return from_bits(self.task.table("queries.csv").text("mask_bits"))

    def with_components(self, components: Sequence[object]) -> "OpenTask":
        """The same model, prompts and kind of edit, for other heads and MLPs."""
        if isinstance(components, str) or any(isinstance(one, float) for one in components):
            raise InputError("Give the components as a list of text, such as ['9.10', 'mlp8'].")
        settings = self.task.settings | {"heads": list(map(str, components))}
        return replace(self, task=replace(self.task, settings=settings))

    def search(
        self,
        observer: object,
        target: float,
        *,
        measurements: int = 20,
        seed: int = 0,
        fit_prompts: Sequence[Prompt] | None = None,
        test_prompts: Sequence[Prompt] | None = None,
    ) -> SearchResult:
        """Let an observer choose what to measure on the model, and test the edit that it leads to.

        `observer` is what `score_observer` takes, and `target` is the effect to aim at. Each
        measurement runs the model on every fit prompt, so giving fewer makes a search quicker.
        """
        on_fit = self.fit_prompts if fit_prompts is None else fit_prompts
        on_test = self.test_prompts if test_prompts is None else test_prompts
        labs = (LiveLab(self.engine, self.ablation, prompts) for prompts in (on_fit, on_test))
        return live_search(observer, target, measurements, seed, *labs)

    def _prompts(self, split: str) -> list[Prompt]:
        if (name := f"{split}_prompts.csv") not in self.task.files:
            raise InputError(
                f"{self.task.name} does not publish its {split} prompts. If it is yours, measure "
                "it again with this release."
            )
        table = self.task.table(name)

        def column(name: str) -> Sequence[str]:
            return table.text(name) if table.has(name) else [""] * len(table)

        if table.has("indirect_object"):
            fields = map(column, ("template", "indirect_object", "subject", "text"))
            return [
                Sentence(*row).prompt(self.model.tokenizer) for row in zip(*fields, strict=True)
            ]

        def ids(name: str) -> list[tuple[int, ...]]:
            return [tuple(map(int, cell.split())) for cell in column(name)]

        tokens, groups, others = ids("tokens"), column("family"), ids("counterfactual_tokens")
        if table.has("candidates"):
            return list(map(Prompt, tokens, ids("candidates"), groups, others))
        answers = ids("answer_tokens"), ids("wrong_answer_tokens")
        return list(map(Prompt.with_answers, tokens, *answers, groups, others))


def load(task: Task, model: str | Path | None, device: str, dtype: str | None) -> OpenTask:
    """Load the model that the task records, at its revision and precision, or the one given."""
    assert task.model
    recorded = str(task.provenance.get("device")).rpartition(" ")[2]
    dtype = dtype or (recorded if recorded in DTYPES else None)
    loaded = load_recorded(task.model, model, device, dtype)
    return OpenTask(task, loaded, Engine(loaded.network))
