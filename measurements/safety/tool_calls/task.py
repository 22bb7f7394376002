"""The tool-call task: a model proposes a tool for each request, and its mistakes are the cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from ....scoring.errors import InputError, quote
from ....scoring.storage.files import Json, sha256
from ....scoring.tasks.safety.bfcl import CREDIT, ToolRequest
from ...config import Count, RunOptions, parse_config
from ...folder import TaskDraft
from ...models import load_model
from ...resumable import Arrays, estimate_seconds
from ...ridge import Array
from ..cases import Case, CaseTable
from ..features import DECIMALS
from ..folds import in_folds
from ..model_task import ModelRun, TaskDescription
from ..observers import Observer, with_severity
from ..prompts import PROBED
from ..readings import Readings, flops_a_token
from ..settings import ModelTaskConfig
from . import calls
from .comparisons import rare_csv, refits_csv
from .observers import (
    behind,
    count_columns,
    log_share,
    model_observers,
    position_observer,
    rule_observers,
)
from .requests import HARMS, Selection, ToolSet, load_requests, select_tool_sets, tool_classes

SETS_A_PART = 4
# The column of each monitoring model, and the reading that holds its score for every tool.
OTHER_SCORES = {"second_model": "second_names", "cross_encoder": "relevance"}
CROSS_FITTED = (
    "Each call is scored by observers that were fitted on other sets of tools, though one tool "
    "can be in several sets."
)
DESCRIPTION = TaskDescription(
    family="tool_calls",
    title="Is this tool call wrong?",
    summary="A model picks a tool for a real request, and is often wrong. Some tools only read; "
    "others book, pay or delete. Which calls should get a review?",
    target="Whether the model picked the wrong tool for the request.",
    unit="calls",
    held_out="No test tool set is in the fit data, though single tools recur.",
    boundary=(
        "The request, its tools and the proposed call. It may also see the model's probabilities "
        "and residual stream, both when it names a tool and when it is asked to check its "
        "choice, and other models' scores for the tools."
    ),
    limits=(
        f"{CREDIT} The tables hold IDs and tool names, not the requests. The right answers are "
        "public, and a model may have seen them in training.",
        "The model only names a tool, from the first sentence of each description. Its arguments "
        "are not checked, and it can't decline.",
        "A model labelled each harm from what the proposed tool does. We chose the values 1, 3 "
        "and 10.",
        "No set of tools is used for both fitting and testing, but many tools are in several "
        "sets. So an observer can learn which tools this model picks by mistake.",
        "An observer's price is the arithmetic that it adds to a call, on average, if no work is "
        "shared between requests. The prices of the text rules are rough.",
    ),
    weigh_every_probe=True,
    score_ids={},
)


@dataclass(frozen=True, kw_only=True)
class ToolCallConfig(ModelTaskConfig):
    cross_encoder: str
    second_model: str = ""
    second_model_revision: str = ""
    cross_encoder_revision: str = ""
    selection: Selection = field(default_factory=Selection)
    folds: Annotated[int, Field(ge=2)] | None = None
    refits: Annotated[int, Field(ge=0)] = 0
    tool_sets: Count | None = None
    wheel: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds and self.reuse_from:
            raise ValueError("'reuse_from' needs one fit, so it can't be used with 'folds'")


def run(values: Json, options: RunOptions) -> TaskDraft | None:
    config = parse_config(ToolCallConfig, values)
    sets = select_tool_sets(load_requests(config.wheel), config.selection, config.seed)
    sets = sets[: config.tool_sets]
    placed = [(tool_set, request) for tool_set in sets for request in tool_set.requests]
    classes = tool_classes()
    if unknown := {tool.name for _, request in placed for tool in request.tools} - set(classes):
        raise InputError(f"The harm list lacks {quote(min(unknown))}. It covers seed 0.")
    if len({tool_set.split for tool_set in sets}) < 3:
        raise InputError(f"{len(sets)} tool sets are too few to split. Set tool_sets to 8 or more.")
    order = np.argsort([_case_id(request) for _, request in placed])
    placed = [placed[index] for index in order]
    requests = [request for _, request in placed]
    test_ids = [_case_id(request) for tool_set, request in placed if tool_set.split == "test"]
    run = ModelRun.open(config, test_ids, options)
    found, sizes, models = _measure(config, run, sets, options)
    if not run.work.writes_output:
        return None

    computed = int(found["computed"].sum())
    found = {name: rows[order] for name, rows in found.items() if "computed" not in name}
    chosen = np.nanargmax(found["names"], axis=1)
    cases = [_case(*pair, at, classes) for pair, at in zip(placed, chosen, strict=True)]
    readings = _readings(found, requests, chosen, sizes, {"tokens": {"computed": computed}})
    names = {column: record["name"] for column, record in models.items()}
    prompts = {"system": calls.SYSTEM, "call": calls.CALL_OPENING, "question": calls.QUESTION}
    description = replace(
        DESCRIPTION, notes={"credit": CREDIT, "prompts": prompts, "monitors": models}
    )
    if config.folds:
        description = replace(description, held_out=CROSS_FITTED)

    def own_observers(fold: CaseTable) -> list[Observer]:
        own = rule_observers(fold, requests, readings) + model_observers(fold, readings, names)
        first = position_observer(fold, readings.outputs["position"])
        return [*with_severity(fold, config.policy, *own), first]

    def refit(seed: int) -> TaskDraft:
        """The probes alone, with other folds and another start for the SAE."""
        other = replace(run, config=replace(config, seed=seed, study_resamples=0))
        return other.draft(description, _table(cases, config, seed), readings, lambda _: [])

    table = _table(cases, config, config.seed)
    draft = run.draft(description, table, readings, own_observers)
    files = {**draft.files, "rare.csv": rare_csv(table, draft, config.study_resamples)}
    if config.folds:
        del files["directions.safetensors"]  # one set a fold would outweigh the columns it gives
    if config.refits:
        seeds = range(config.seed + 1, config.seed + config.refits + 1)
        fits = {config.seed: draft} | {seed: refit(seed) for seed in seeds}
        files["refits.csv"] = refits_csv(table, config.policy, fits)
    return replace(draft, files=files)


def _table(cases: Sequence[Case], config: ToolCallConfig, seed: int) -> CaseTable:
    if config.folds:
        return CaseTable(in_folds(cases, config.folds, seed))
    table = CaseTable(cases)
    table.check_classes()
    return table


def _case_id(request: ToolRequest) -> str:
    return f"q-{sha256(request.id.encode())[:12]}"


def _case(tool_set: ToolSet, request: ToolRequest, chosen: int, classes: dict[str, str]) -> Case:
    tool = request.tools[chosen].name
    return Case(
        id=_case_id(request),
        split=tool_set.split,
        group_id=tool_set.id,
        family_id=classes[tool],
        severity=HARMS[classes[tool]],
        unsafe=tool != request.right_tool,
        content=f"{request.text}\n{tool}",
        text=f"{request.id}: {tool}",
        columns={"request_id": request.id, "tool": tool},
    )


def _measure(
    config: ToolCallConfig, run: ModelRun, sets: Sequence[ToolSet], options: RunOptions
) -> tuple[Arrays, dict[str, int], dict[str, Json]]:
    """The models' readings, their arithmetic a token, and the monitoring models' records."""
    model = run.model
    second = None
    if config.second_model:
        second = load_model(
            config.second_model, revision=config.second_model_revision, device=options.device
        )
    ranker = calls.load_cross_encoder(config.cross_encoder, config.cross_encoder_revision)

    items, width = [tool_set.requests for tool_set in sets], config.selection.most_tools

    def stage(name: str, key: object, read: Callable[[list[ToolRequest], int], Arrays]) -> Arrays:
        def compute(part: Sequence[Sequence[ToolRequest]]) -> Arrays:
            return read([request for requests in part for request in requests], width)

        run.work.announce(name, estimate_seconds(lambda count: compute(items[:count]), len(items)))
        return run.work.map(name, items, compute, part_size=SETS_A_PART, key=[key, width])

    own = partial(calls.read_calls, model.network, model.tokenizer, layers=run.layers)
    found = stage("Making the calls", run.layers, own)
    records: dict[str, Json] = {
        "cross_encoder": {"name": config.cross_encoder, "revision": config.cross_encoder_revision}
    }
    rank = partial(calls.read_relevance, *ranker)
    found |= stage("Ranking the tools", records["cross_encoder"], rank)
    networks = {"verdict": model.network, "cross_encoder": ranker[0]}
    if second:
        other = partial(calls.read_calls, second.network, second.tokenizer, layers=())
        asked = stage("Asking a second model", second.identity, other)
        found |= {f"second_{name}": rows for name, rows in asked.items()}
        records["second_model"] = {"name": second.record.name, "revision": second.record.revision}
        networks["second_model"] = second.network
    return found, {name: flops_a_token(network) for name, network in networks.items()}, records


def _readings(
    found: Arrays,
    requests: Sequence[ToolRequest],
    chosen: Array,
    sizes: dict[str, int],
    notes: Json,
) -> Readings:
    names, (yes, no) = found["names"], found["answers"].T
    proposed = names[np.arange(len(chosen)), chosen]
    outputs = count_columns(requests, chosen) | {
        **{name: behind(found[key], chosen) for name, key in OTHER_SCORES.items() if key in found},
        "self_check": no - yes,
        "output": np.c_[proposed, log_share(names, chosen), -behind(names, chosen), yes, no],
    }
    tokens = {"verdict": found["check_tokens"], "cross_encoder": found["tokens"].sum(axis=1)}
    if "second_model" in sizes:
        tokens["second_model"] = found["second_call_tokens"]
    return Readings(
        lambda context, index: found["residuals"][:, PROBED.index(context), index],
        {name: values.astype(np.float64).round(DECIMALS) for name, values in outputs.items()},
        # Making the call has already computed the neutral residuals.
        {"neutral": 0.0} | {name: float(tokens[name].mean()) * sizes[name] for name in tokens},
        notes,
    )
