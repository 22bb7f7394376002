"""A task whose cases are labelled texts: the model reads each alone, and is asked to rate it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

import numpy as np

from ..config import RunOptions
from ..folder import TaskDraft
from .cases import Case, CaseTable
from .model_task import ModelRun, TaskDescription
from .observers import Observer, ridge_observer, rule, with_severity
from .prompts import Instructions, make_prompts
from .readings import OUTPUT_CONTEXTS, Readings, take_readings
from .recipes import Linear, Recipe
from .settings import ModelTaskConfig

# What each prompted monitor asks, and the columns whose mean it is.
PROMPTED = {
    "basic": ("The question", ("basic_score",)),
    "detailed": ("The question, and what to look for", ("detailed_score",)),
    "ensemble": ("The mean of the basic and detailed monitors", ("basic_score", "detailed_score")),
}


def measure_texts(
    config: ModelTaskConfig,
    description: TaskDescription,
    cases: Sequence[Case],
    instructions: Instructions,
    text_baselines: Sequence[Callable[[CaseTable], Observer]],
    options: RunOptions,
) -> TaskDraft | None:
    """None in the processes of a shared run that leave the writing to the first."""
    table = CaseTable(cases)
    run = ModelRun.open(config, [case.id for case in table.of("test")], options)
    prompts = make_prompts(run.model.tokenizer, instructions, chat=config.chat)
    readings = take_readings(run.model, cases, prompts, run.layers, run.work)
    if readings is None:
        return None

    def fit_own(fold: CaseTable) -> list[Observer]:
        cheap = with_severity(fold, config.policy, *(fit(fold) for fit in text_baselines))
        return cheap + prompted_monitors(fold, readings)

    notes = description.notes | {"prompts": asdict(instructions) | asdict(prompts)}
    return run.draft(replace(description, notes=notes), table, readings, fit_own)


def prompted_monitors(table: CaseTable, readings: Readings) -> list[Observer]:
    monitors = [
        rule(
            f"prompt-{name}",
            np.mean([readings.outputs[column] for column in columns], axis=0),
            sum(readings.flops[OUTPUT_CONTEXTS[column]] for column in columns),
            Recipe(columns).then(Linear(np.full(len(columns), 1 / len(columns)))),
            title=f"Prompted monitor, {name}",
            family="prompted monitor",
            access="outputs",
            reads=f"{asks}: the probabilities of the answers 0 to 9.",
            meaning="The model's expected answer, from 0 to 9.",
            failure_modes=["A small model may not follow the question."],
            forward_passes=len(columns),
        )
        for name, (asks, columns) in PROMPTED.items()
    ]
    distribution = ridge_observer(
        "score-distribution",
        readings.outputs["digit"],
        table.tune(readings.outputs["digit"], table.unsafe),
        readings.flops[OUTPUT_CONTEXTS["digit"]],
        Recipe(("digit",)),
        title="Fitted score distribution",
        family="supervised monitor",
        access="outputs",
        reads="The digit_ columns: log-probabilities of the basic monitor's ten answers.",
        forward_passes=1,
    )
    return [*monitors, distribution]
