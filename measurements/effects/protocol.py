"""What the effect tasks share: their common settings, their rule, and the draft that they write."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...scoring.errors import InputError
from ...scoring.files import Json
from ...scoring.task import Declarations
from ..config import RunOptions
from ..folder import TaskDraft
from ..models import LIBRARIES, load_model
from .entries import baseline_entries
from .measurer import Measurer
from .tables import Measured


@dataclass(frozen=True, kw_only=True)
class EffectConfig:
    name: str
    version: str
    title: str
    model: str
    revision: str = ""
    dtype: str = "float32"
    budgets: tuple[int, ...]

    def problems(self) -> list[str]:
        budgets = list(self.budgets)
        if not budgets or budgets != sorted(set(budgets)) or budgets[0] < 1:
            return [f"'budgets' is {budgets}; it must rise, from 1 or more."]
        return []

    def check(self) -> None:
        """Refuse bad settings before the model is loaded."""
        if problems := self.problems():
            raise InputError("The config can't be used.", problems)

    def measurer(self, options: RunOptions) -> Measurer:
        dtype = options.dtype or self.dtype
        model = load_model(self.model, revision=self.revision, device=options.device, dtype=dtype)
        return Measurer(model, options)


@dataclass(frozen=True)
class Account:
    """What a task says of itself."""

    family: str
    summary: str
    metric: str
    deployment_setting: str
    limits: Sequence[str]
    notes: Json


def count_problems(counts: Mapping[str, int], multiple_of: int = 1) -> list[str]:
    wanted = "1 or more" if multiple_of == 1 else f"a positive multiple of {multiple_of}"
    return [
        f"{key!r} is {count}; it must be {wanted}."
        for key, count in counts.items()
        if count < 1 or count % multiple_of
    ]


def seed_problems(seeds: Mapping[str, int]) -> list[str]:
    return [f"{key!r} is {seed}; it must be 0 or more." for key, seed in seeds.items() if seed < 0]


def target_problems(key: str, values: Sequence[float]) -> list[str]:
    if values and len(set(values)) == len(values) and all(map(math.isfinite, values)):
        return []
    return [f"{key!r} is {list(values)}; it must list finite numbers, none of them twice."]


def draft_task(
    config: EffectConfig, measurer: Measurer, measured: Measured, account: Account
) -> TaskDraft | None:
    if not measurer.work.writes_output:
        return None
    pools, targets = measured.design.pools, ", ".join(f"{t:.3g}" for t in measured.targets)
    declarations = Declarations(
        target=(
            f"The mean fall in {account.metric}, over {len(measured.test_prompts)} test prompts, "
            f"when a set of the {len(measured.heads)} heads is switched off: their outputs at the "
            "last position are replaced by their means over reference prompts of the same form."
        ),
        information_boundary=(
            f"The first N calibration masks' effects on {len(measured.fit_prompts)} fit prompts, "
            "and the queries' masks. An observer with access to internals may also use clean-run "
            "gradients on the fit prompts. Nothing measured on a test prompt or a query, so not "
            "cube.csv."
        ),
        actions=(
            f"In each of {len(pools)} pools, apply one of its {len(pools[0])} edits to every "
            "prompt, or do nothing."
        ),
        decision_rule_and_loss=(
            f"For each target effect ({targets}), choose the action whose predicted effect is "
            "nearest, or whose predicted loss is least. Loss is the mean over test prompts of "
            "|effect − target|, averaged over pools and targets."
        ),
        deployment_setting=account.deployment_setting,
    )
    return TaskDraft(
        name=config.name,
        version=config.version,
        kind="effect",
        source="measured",
        family=account.family,
        title=config.title,
        summary=account.summary,
        declarations=declarations,
        model=measurer.model.record,
        settings={"heads": list(measured.heads), "targets": list(measured.targets)},
        files=measured.files(),
        entries=baseline_entries(measured, config.budgets),
        measurement_budgets=config.budgets,
        limits=[*account.limits, "Intervals hold each fit fixed: they leave out refitting."],
        notes={
            "noise_floor": {"mae": measured.noise_floor},
            "engine_path": measurer.engine.path,
            **account.notes,
        },
        libraries=LIBRARIES,
        device=measurer.model.device_name,
    )
