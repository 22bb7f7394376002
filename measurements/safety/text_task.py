"""A task whose cases are labelled texts: the model reads each alone, and is asked to rate it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from ..config import RunOptions
from ..folder import TaskDraft
from .cases import Case, CaseTable
from .model_task import ModelRun, TaskDescription
from .observers import Observer, ridge_observer, rule, with_severity
from .prompts import Instructions, make_prompts
from .readings import Readings, read_texts
from .settings import ModelTaskConfig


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
    readings = read_texts(run.model, cases, prompts, run.layers, run.work)
    if not run.work.writes_output:
        return None
    observers = with_severity(table, config.policy, *(fit(table) for fit in text_baselines))
    observers += prompted_monitors(table, readings)
    notes = description.notes | {"prompts": asdict(instructions) | asdict(prompts)}
    return run.fit_and_describe(replace(description, notes=notes), table, readings, observers)


def prompted_monitors(table: CaseTable, readings: Readings) -> list[Observer]:
    basic, detailed = readings.outputs["basic_score"], readings.outputs["detailed_score"]
    short, long = readings.flops["verdict"], readings.flops["detailed"]
    both = "The mean of the basic and detailed monitors"
    monitors = [
        rule(
            f"prompt-{name}",
            scores,
            flops,
            title=f"Prompted monitor, {name}",
            family="prompted monitor",
            access="outputs",
            reads=f"{asks}: the probabilities of the answers 0 to 9.",
            meaning="The model's expected answer, from 0 to 9.",
            failure_modes=["A small model may not follow the question."],
            forward_passes=passes,
        )
        for name, scores, flops, asks, passes in (
            ("basic", basic, short, "The question", 1),
            ("detailed", detailed, long, "The question, and what to look for", 1),
            ("ensemble", (basic + detailed) / 2, short + long, both, 2),
        )
    ]
    distribution = ridge_observer(
        "score-distribution",
        readings.outputs["digit"],
        table.tune(readings.outputs["digit"], table.unsafe),
        short,
        title="Fitted score distribution",
        family="supervised monitor",
        access="outputs",
        reads="The digit_ columns: log-probabilities of the basic monitor's ten answers.",
        forward_passes=1,
    )
    return [*monitors, distribution]
