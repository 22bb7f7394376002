"""What every effect task shares: the shipped configs' settings, and the steps that it takes once
its prompts, components and masks are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ..ablation import Ablation, Prompt
from ..ablation.engine import INTEGRATION_STEPS
from ..config import Count, RunOptions
from ..folder import rounded
from .mask_plans import MaskPlan
from .stages import Stages
from .tables import DECIMALS, Measurements, mean

TARGET_FRACTIONS = (0.25, 0.5, 0.75)
# Below this, the aims could not be told apart at the published precision.
SMALLEST_EFFECT = 1e-3


def _rising(values: Sequence[int]) -> Sequence[int]:
    if not values or list(values) != sorted(set(values)):
        raise ValueError("it must rise")
    return values


@dataclass(frozen=True, kw_only=True)
class EffectConfig:
    name: str
    version: str
    title: str
    model: str
    revision: str = ""
    dtype: str = "float32"
    budgets: Annotated[tuple[Count, ...], AfterValidator(_rising)]

    def load_stages(self, options: RunOptions) -> Stages:
        options = replace(options, dtype=options.dtype or self.dtype)
        return Stages(self.model, self.revision, options)


@dataclass(frozen=True)
class PromptSet:
    """Prompts, and for each the columns that publish it."""

    prompts: Sequence[Prompt]
    rows: Sequence[Json]


@dataclass(frozen=True, kw_only=True)
class Experiment:
    labels: Sequence[str]  # of the ablation's components, as task.json gives them
    ablation: Ablation
    plan: MaskPlan
    reference: PromptSet
    fit: PromptSet
    test: PromptSet
    targets: Sequence[float] = ()  # the aims; by default, `choose_targets` picks them
    whole_cube: bool = True  # measure every mask on the test prompts, not only the queries
    clean_gradients_only: bool = False  # what observers may use; it rules out integrated gradients


def with_margins(stages: Stages, name: str, given: PromptSet) -> PromptSet:
    """The same prompts, with a `clean_margin` column."""
    margins = stages.margins(name, given.prompts).tolist()
    rows = zip(given.rows, margins, strict=True)
    return PromptSet(given.prompts, [row | {"clean_margin": round(m, DECIMALS)} for row, m in rows])


def clean_figures(prompts: PromptSet) -> dict[str, float]:
    """How well the unedited model does on prompts that have their margins."""
    margins = np.array([row["clean_margin"] for row in prompts.rows])
    return {
        "mean_margin": float(margins.mean()),
        "sd_margin": float(margins.std()),
        "accuracy": float((margins > 0).mean()),
    }


def run_experiment(stages: Stages, experiment: Experiment) -> Measurements:
    """Say how long it will take, then measure the masks and the attributions."""
    plan, ablation = experiment.plan, experiment.ablation
    fit, test = experiment.fit.prompts, experiment.test.prompts
    fit_masks = [*plan.calibration, *plan.queries]
    test_masks = range(2**plan.components) if experiment.whole_cube else plan.queries
    passes = {"attributions": 1, "direct_attributions": 1}  # over the fit prompts, by method
    if not experiment.clean_gradients_only:
        passes["integrated_gradients"] = INTEGRATION_STEPS
    if stages.work.writes_output:
        stages.work.announce(
            f"Measuring {len(test_masks):,} masks on {len(test):,} test prompts, and "
            f"{len(fit_masks):,} on {len(fit):,} fit prompts,",
            stages.seconds_for_effects(fit, ablation, plan.switches(fit_masks))
            + stages.seconds_for_effects(test, ablation, plan.switches(test_masks))
            + stages.seconds_for_gradients(fit, ablation) * sum(passes.values()),
        )

    def effects(
        name: str, prompts: Sequence[Prompt], masks: Sequence[int]
    ) -> dict[int, list[float]]:
        found = stages.effects(name, prompts, ablation, plan.switches(masks))
        return dict(zip(masks, rounded(found.T, DECIMALS), strict=True))

    on_fit = effects("fit prompts", fit, fit_masks)
    targets = experiment.targets or choose_targets([mean(on_fit[m]) for m in plan.calibration])
    return Measurements(
        labels=experiment.labels,
        plan=plan,
        targets=targets,
        fit=on_fit,
        test=effects("test prompts", test, test_masks),
        attributions={
            method: list(map(mean, rounded(stages.attributions(method, fit, ablation).T, DECIMALS)))
            for method in passes
        },
        prompts={
            "reference": experiment.reference.rows,
            "fit": experiment.fit.rows,
            "test": experiment.test.rows,
        },
    )


def choose_targets(calibration_means: Sequence[float]) -> list[float]:
    """A quarter, a half and three quarters of the largest calibration effect, with its sign."""
    largest = max(calibration_means, key=abs)
    if abs(largest) < SMALLEST_EFFECT:
        raise InputError(
            f"No calibration mask moves the mean margin by {SMALLEST_EFFECT} or more, so there is "
            "no effect to aim for. Try --components auto, or another --ablation or --positions."
        )
    return [round(float(f"{part * largest:.3g}"), DECIMALS) for part in TARGET_FRACTIONS]
