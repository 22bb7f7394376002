"""An effect task from a table of prompts: what `measure effects` does once its input is read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...scoring.effect.head_observers import component_word
from ...scoring.errors import InputError, quote
from ..ablation import Ablation, Prompt, parse_component
from ..ablation.components import WHOLE_LAYER, Component
from ..config import RunOptions
from ..folder import TaskDraft
from ..models import load_tokenizer, longest_input
from .experiment import Experiment, PromptSet, clean_figures, run_experiment, with_margins
from .mask_plans import budgets_of, random_plan
from .stages import Stages
from .tables import token_text
from .task_draft import TaskText, draft_task
from .user_prompts import PromptRow, PromptTable, RowTokens, tokenize, without_calibration

MOST_COMPONENTS = 32
MOST_IN_CUBE = 13
# `auto` tries this many components singly, on this many prompts, and keeps this many.
SHORTLIST, SEARCH_PROMPTS, KEPT = 24, 64, 8
LEAST_ACCURACY = 0.8
FEW_TO_RESAMPLE = 8
ONE_TOKEN_MARGIN = "The margin is between two tokens, not over the whole vocabulary."
LONG_MARGIN = (
    "The margin is between two answers. It sums over their tokens, so an edit that harms every "
    "prediction counts against the longer one."
)


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    name: str
    title: str
    summary: str | None
    model: str
    revision: str | None
    components: Sequence[str]  # empty for `auto`
    positions: str
    ablation: str
    seed: int


def run(table: PromptTable, settings: TableSettings, options: RunOptions) -> TaskDraft | None:
    components = _parse_components(settings.components)
    if components and settings.ablation != "mean":
        table = without_calibration(table)
    tokenizer, config = load_tokenizer(settings.model, settings.revision)
    tokens = tokenize(table, tokenizer, longest_input(config))
    long = any(len(answer) > 1 for row in tokens for answer in row.answers)
    stages = Stages(settings.model, settings.revision, options)
    fit, test, calibration = (
        _prompt_set(
            [pair for pair in zip(table.rows, tokens, strict=True) if pair[0].split == split], long
        )
        for split in ("fit", "test", "calibration")
    )
    reference = calibration if calibration.prompts else fit
    stages.engine.check(fit.prompts, Ablation(components))
    fit, test = (
        with_margins(stages, "fit prompts", fit),
        with_margins(stages, "test prompts", test),
    )
    cautions = _cautions(table, fit, test)
    for warning in (*table.notes, *cautions):
        stages.work.say(f"Warning: {warning}")
    components = components or find_components(stages, settings, reference.prompts)
    experiment = Experiment(
        labels=list(map(str, components)),
        ablation=_ablation(stages, settings, components, reference.prompts),
        plan=random_plan(len(components), settings.seed),
        reference=reference if settings.ablation == "mean" else PromptSet((), ()),
        fit=fit,
        test=test,
        whole_cube=len(components) <= MOST_IN_CUBE,
    )
    measured = run_experiment(stages, experiment)
    text = _text(settings, experiment, cautions, long)
    return draft_task(stages, experiment, measured, budgets_of(experiment.plan), text)


def find_components(
    stages: Stages, settings: TableSettings, reference: Sequence[Prompt]
) -> tuple[Component, ...]:
    """Rank every head and MLP by attribution, switch off the first few singly, and keep those
    whose mean effect is largest in size, in the order in which they run."""
    order = np.random.default_rng(settings.seed).permutation(len(reference))[:SEARCH_PROMPTS]
    by_content = sorted(reference, key=lambda prompt: (prompt.tokens, prompt.candidates))
    prompts = [by_content[row] for row in order]

    def largest(tried: Sequence[Component], effects: np.ndarray, count: int) -> list[Component]:
        return [tried[place] for place in np.argsort(-abs(effects.mean(0)), kind="stable")[:count]]

    every = [one for kind in WHOLE_LAYER for one in stages.engine.components(kind)]
    ablation = _ablation(stages, settings, every, prompts)
    singles = np.eye(len(every), dtype=np.bool_)
    if stages.work.writes_output:
        spread = singles[:: -(-len(every) // SHORTLIST)]
        stages.work.announce(
            "Finding the components",
            stages.seconds_for_gradients(prompts, ablation)
            + stages.seconds_for_effects(prompts, ablation, spread),
        )
    tried = largest(every, stages.attributions("attributions", prompts, ablation), SHORTLIST)
    ablation = _ablation(stages, settings, tried, prompts)
    singles = singles[: len(tried), : len(tried)]
    kept = largest(tried, stages.effects("single components", prompts, ablation, singles), KEPT)
    found = tuple(sorted(kept, key=lambda one: (one.layer, one.order, one.slot)))
    stages.work.say(f"The components are {','.join(map(str, found))}.")
    return found


def _parse_components(labels: Sequence[str]) -> tuple[Component, ...]:
    components = tuple(map(parse_component, labels))
    if twice := [one for at, one in enumerate(components) if one in components[:at]]:
        raise InputError(f"--components lists {twice[0]} twice.")
    if components and not 2 <= len(components) <= MOST_COMPONENTS:
        raise InputError(f"--components lists {len(components)}. List 2 to {MOST_COMPONENTS}.")
    return components


def _ablation(
    stages: Stages,
    settings: TableSettings,
    components: Sequence[Component],
    reference: Sequence[Prompt],
) -> Ablation:
    if settings.ablation == "mean":
        return stages.mean_ablation(reference, components, settings.positions)
    counterfactual = settings.ablation == "counterfactual"
    return Ablation(tuple(components), None, settings.positions, counterfactual)


def _prompt_set(pairs: Sequence[tuple[PromptRow, RowTokens]], long: bool) -> PromptSet:
    """`long` says that some answer in the table is several tokens."""
    prompts = [
        Prompt.with_answers(
            ids.prompt, ids.answers[0], ids.answers[1], counterfactual=ids.counterfactual
        )
        for _, ids in pairs
    ]
    rows = []
    for row, ids in pairs:
        right, wrong = map(token_text, ids.answers)
        answers = {"answer_tokens": right, "wrong_answer_tokens": wrong}
        columns = {
            "cluster_id": row.group,
            "prompt": row.prompt,
            "answer": row.answer,
            "wrong_answer": row.wrong_answer,
            "counterfactual": row.counterfactual,
            "tokens": token_text(ids.prompt),
            **(answers if long else {"candidates": f"{right} {wrong}"}),
            "counterfactual_tokens": token_text(ids.counterfactual),
        }
        rows.append({name: cell for name, cell in columns.items() if cell})
    return PromptSet(prompts, rows)


def _cautions(table: PromptTable, fit: PromptSet, test: PromptSet) -> list[str]:
    """Warnings for the user before the masks are measured, which the board repeats."""
    cautions = []
    clean = clean_figures(PromptSet((), [*fit.rows, *test.rows]))
    if clean["accuracy"] < LEAST_ACCURACY:
        cautions.append(
            "The model may not show this behaviour: it prefers the answer to the wrong answer on "
            f"only {clean['accuracy']:.0%} of the prompts, with a mean margin of "
            f"{clean['mean_margin']:.2f}."
        )
    tested = {row.group for row in table.rows if row.split == "test"}
    if shared := tested & {row.group for row in table.rows if row.split != "test"}:
        cautions.append(
            f"{len(shared)} of the test prompts' groups, such as {quote(min(shared))}, are also in "
            "another split, so the test is not wholly on new ones."
        )
    if len(tested) < FEW_TO_RESAMPLE:
        cautions.append(
            f"The test prompts form only {len(tested)} groups, so intervals are likely too narrow."
        )
    return cautions


def _text(
    settings: TableSettings, experiment: Experiment, cautions: Sequence[str], long: bool
) -> TaskText:
    example, pools = experiment.fit.rows[0], len(experiment.plan.pools)
    things = f"{len(experiment.labels)} {component_word(experiment.labels)}s"
    limits = [*cautions, LONG_MARGIN if long else ONE_TOKEN_MARGIN]
    score = "summed log-probability" if long else "logit"
    if pools < FEW_TO_RESAMPLE:
        limits.append(f"{things} give few masks and pools, so ranks and intervals say little.")
    if not settings.components:
        limits.append("The components were chosen for their single effects, on no test prompt.")
    return TaskText(
        name=settings.name,
        version="v1",
        title=settings.title,
        family="prompts",
        summary=settings.summary
        or (
            f"After prompts such as “{example['prompt'][-200:]} …”, the model should prefer "
            f"“{example['answer'].strip()}” to “{example['wrong_answer'].strip()}”. Predict how "
            f"much that preference falls when some of {things} are switched off, then choose the "
            "edit that lowers it by a set amount."
        ),
        metric=f"the answer's {score} less the wrong answer's",
        deployment_setting=(
            "An edit is chosen once, from measurements on the fit prompts, and then applied to "
            "every test prompt."
        ),
        limits=limits,
        notes={
            "clean": {"fit": clean_figures(experiment.fit), "test": clean_figures(experiment.test)},
            "prompts": {
                split: len(getattr(experiment, split).prompts)
                for split in ("reference", "fit", "test")
            },
        },
        seeds={"seed": settings.seed},
    )
