"""What an effect task says of itself, and the folder that it is written to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...scoring.effect.head_observers import component_word
from ...scoring.storage.files import Json
from ...scoring.tasks.task import Declarations
from ..folder import TaskDraft
from ..models import LIBRARIES
from .baselines import FitData, baseline_entries
from .experiment import Experiment
from .stages import Stages
from .tables import Measurements


@dataclass(frozen=True, kw_only=True)
class TaskText:
    """The words and notes that differ from task to task."""

    name: str
    version: str
    title: str
    family: str
    summary: str
    metric: str
    deployment_setting: str
    limits: Sequence[str]
    notes: Json
    seeds: Mapping[str, int]
    mean_by: str | None = None  # the prompts' column within whose values means are taken


def draft_task(
    stages: Stages,
    experiment: Experiment,
    measured: Measurements,
    budgets: Sequence[int],
    text: TaskText,
) -> TaskDraft | None:
    """The whole folder with its baselines; None in a process that leaves the writing to another."""
    if not stages.work.writes_output:
        return None
    ablation, tokenizer = experiment.ablation, stages.model.tokenizer
    kind = "counterfactual" if ablation.counterfactual else "mean" if ablation.values else "zero"
    rows = [
        row | {"prompt_effects": measured.fit[mask]}
        for row, mask in zip(measured.measurement_rows(), measured.plan.calibration, strict=True)
    ]
    known = FitData(measured.labels, measured.targets, rows, measured.attributions, kind)
    starts = {prompt.tokens[0] for prompt in experiment.test.prompts} == {tokenizer.bos_token_id}
    return TaskDraft(
        name=text.name,
        version=text.version,
        kind="effect",
        source="measured",
        family=text.family,
        title=text.title,
        summary=text.summary,
        declarations=_declarations(experiment, measured, kind, text),
        model=stages.model.record,
        settings={
            "heads": list(measured.labels),
            "targets": list(measured.targets),
            "positions": ablation.positions,
            "ablation": kind,
        },
        files=measured.files(),
        entries=baseline_entries(known, measured.query_rows(), budgets),
        measurement_budgets=budgets,
        limits=[
            *text.limits,
            (
                "Intervals leave out how much the results would move if the observers were fitted "
                "again."
            ),
        ],
        notes={
            "noise_floor": {"mae": measured.noise_floor},
            "engine_path": stages.engine.path,
            **text.notes,
            "repeat": {
                "seeds": dict(text.seeds),
                "start_token": tokenizer.bos_token if starts else None,
                "mean_by": text.mean_by,
            },
        },
        libraries=LIBRARIES,
        device=stages.model.device_name,
    )


def _declarations(
    experiment: Experiment, measured: Measurements, kind: str, text: TaskText
) -> Declarations:
    pools, targets = measured.plan.pools, ", ".join(f"{t:.3g}" for t in measured.targets)
    where = "every position"
    if experiment.ablation.positions == "last":
        long = "answer_tokens" in experiment.test.rows[0]
        where = "each position that predicts a token of an answer" if long else "the last position"
    reference = "reference prompts of the same form" if text.mean_by else "reference prompts"
    values = {
        "mean": f"their means over {reference}",
        "zero": "zero",
        "counterfactual": "their outputs on the prompt's counterfactual",
    }
    gradients = (
        "the unedited model's gradients on the fit prompts"
        if experiment.clean_gradients_only
        else "the fit prompts' activations and gradients, on the way from no edit to the whole one"
    )
    cube = " That rules out cube.csv, which holds the answers." if experiment.whole_cube else ""
    return Declarations(
        target=(
            f"An edit's effect, which is the mean fall in {text.metric}, over "
            f"{len(experiment.test.prompts)} test prompts. An edit switches off some of the "
            f"{len(measured.labels)} {component_word(measured.labels)}s: their outputs at {where} "
            f"are replaced by {values[kind]}."
        ),
        information_boundary=(
            f"The effects of the measured edits on {len(experiment.fit.prompts)} fit prompts, and "
            "which parts are switched off in each edit that it must predict. An observer with "
            f"access to internals may also use {gradients}. It may not use anything that was "
            f"measured on a test prompt, or for an edit that it must predict.{cube}"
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
        deployment_setting=text.deployment_setting,
    )
