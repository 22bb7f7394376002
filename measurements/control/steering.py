"""The steering task: hold a pretrained model's preference between two names at a setpoint."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import Json
from ...scoring.tasks.control.design import SYSTEMS, Condition, ControlDesign, EditRule, Episode
from ...scoring.tasks.control.running import Systems
from ...scoring.tasks.control.trajectories import recorded
from ...scoring.tasks.task import Declarations, Task
from ..config import Count, Distinct, Positive, RunOptions, parse_config
from ..folder import TaskDraft
from ..models import LIBRARIES, LoadedModel, load_model, load_recorded
from ..resumable import progress_bar
from . import tables
from .baselines import DIFFERENCE_OF_MEANS, GRADIENT, MATCHED_PROBE, RIDGE_PROBE, Baseline
from .language import SteeredModel

FIT_PROMPTS = "fit_prompts.csv"
SCENES = (
    "When {0} and {1} got to the {place}, {giver} handed a {thing} to",
    "After {0} and {1} left the {place}, {giver} gave a {thing} to",
    "While {0} and {1} were waiting at the {place}, {giver} passed a {thing} to",
    "As {0} and {1} walked into the {place}, {giver} offered a {thing} to",
)
PLACES = ("station", "library", "market", "museum", "harbor", "theater", "bakery", "airport")
THINGS = ("ticket", "book", "letter", "key", "coin", "pencil", "ring", "snack")
# Which of the two names comes first, and which one gives.
ROLES = tuple(product((0, 1), repeat=2))


@dataclass(frozen=True)
class SteeringConfig:
    name: str
    version: str
    model: str
    layer: int
    name_pairs: Distinct[str]
    fit_prompts: Count  # a pair
    test_prompts: Count
    offsets: Distinct[float]
    steps: Count
    gain: Positive
    edit_gain: Positive
    tolerance: float
    seed: int
    revision: str | None = None


def run(values: Json, options: RunOptions) -> TaskDraft:
    config = parse_config(SteeringConfig, values)
    described = [_describe(pair) for pair in config.name_pairs]
    fit, test = {}, {}
    for about in described:
        prompts = _prompts((about["first_name"], about["second_name"]), config)
        test[about["system_id"]] = prompts[: config.test_prompts]
        fit[about["system_id"]] = prompts[config.test_prompts :]
    model = load_model(
        config.model, revision=config.revision, device=options.device, dtype=options.dtype
    )
    systems = _systems(model, config.layer, described, fit)
    condition = Condition("loop", f"{config.steps} steps", config.steps, config.gain)
    episodes = []
    with progress_bar() as progress:
        for system_id in progress.track(systems, description="Measuring"):
            systems[system_id].measurements()
            episodes += _episodes(system_id, systems[system_id], test[system_id], config)
    rule = EditRule("estimate", config.edit_gain, runaway=100.0)
    design = ControlDesign("steering", rule, config.tolerance, (condition,), tuple(episodes))
    baselines = [
        Baseline(method, method) for method in (DIFFERENCE_OF_MEANS, RIDGE_PROBE, GRADIENT)
    ]
    baselines += [Baseline(RIDGE_PROBE, GRADIENT), Baseline(MATCHED_PROBE, GRADIENT)]
    listed = [{"system_id": name, "input": prompt} for name in fit for prompt in fit[name]]
    return TaskDraft(
        name=config.name,
        version=config.version,
        kind="control",
        source="measured",
        family="control_steering",
        title="Steering a language model",
        summary=(
            "Nudge a language model's internal state until it prefers one name to another by a "
            "set amount. You can't see the true preference, so you steer by your own estimate of "
            "it."
        ),
        declarations=_declarations(config),
        model=model.record,
        settings=tables.settings(
            design,
            layer=config.layer,
            group="name pair",
            value="Logit difference",
            collateral="Other tokens' KL",
        ),
        files={
            **tables.design_files(
                design, described, systems.__getitem__, lambda name: systems[name].gradients
            ),
            FIT_PROMPTS: tables.records_csv(listed),
        },
        entries=tables.entries(design, systems.__getitem__, baselines),
        limits=(
            "One layer, one position and one kind of sentence. No text is generated.",
            "The board is rescored from saved runs. You need the model to run an observer, and "
            "to recompute the states that the baselines were fitted on.",
            f"The intervals rest on only {len(systems)} pairs of names, so they are rough.",
        ),
        libraries=(*LIBRARIES, "scikit-learn"),
        device=model.device_name,
    )


def task_systems(task: Task, model: str | None, device: str, dtype: str | None) -> Systems:
    """A measured task's systems again, for a researcher's observer to steer."""
    if task.model is None:
        raise InputError(f"{task.folder} is damaged: its task names no model.")
    loaded = load_recorded(task.model, model, device, dtype)
    fit: dict[str, list[str]] = {}
    for row in task.table(FIT_PROMPTS).records():
        fit.setdefault(row["system_id"], []).append(row["input"])
    return _systems(loaded, task.settings["layer"], task.table(SYSTEMS).records(), fit).__getitem__


def _systems(
    model: LoadedModel, layer: int, described: Sequence[Json], fit: Mapping[str, Sequence[str]]
) -> dict[str, SteeredModel]:
    return {
        about["system_id"]: SteeredModel(
            model, layer, (about["first_name"], about["second_name"]), fit[about["system_id"]]
        )
        for about in described
    }


def _describe(pair: str) -> Json:
    names = pair.split()
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f"The name pair {quote(pair)} must be two names with a space between.")
    return {"system_id": "-".join(names).lower(), "first_name": names[0], "second_name": names[1]}


def _prompts(names: tuple[str, str], config: SteeringConfig) -> list[str]:
    """Prompts that take the four roles in turn. No two share a scene, a place and a thing."""
    settings = list(product(SCENES, PLACES, THINGS))
    wanted = config.test_prompts + config.fit_prompts
    if wanted > len(settings) or config.fit_prompts < len(ROLES):
        raise InputError(
            f"Use at least {len(ROLES)} fit prompts, and at most {len(settings)} prompts in all."
        )
    chosen = random.Random(f"{config.seed} {names}").sample(settings, wanted)
    prompts = []
    for index, (scene, place, thing) in enumerate(chosen):
        first, giver = ROLES[index % len(ROLES)]
        order = (names[first], names[1 - first])
        prompts.append(scene.format(*order, giver=names[giver], place=place, thing=thing))
    return prompts


def _episodes(
    system_id: str, system: SteeredModel, prompts: Sequence[str], config: SteeringConfig
) -> list[Episode]:
    readings = system.read(prompts, system.start(prompts))
    return [
        Episode(
            episode_id=f"{system_id}-p{index}-t{number}",
            condition="loop",
            system_id=system_id,
            group_id=system_id.title().replace("-", " − "),
            input=prompt,
            start_value=recorded(reading.value),
            setpoint=recorded(reading.value + offset),
            weight=1,
        )
        for index, (prompt, reading) in enumerate(zip(prompts, readings, strict=True))
        for number, offset in enumerate(config.offsets)
    ]


def _declarations(config: SteeringConfig) -> Declarations:
    offsets = ", ".join(f"{offset:+g}" for offset in config.offsets)
    return Declarations(
        target=(
            "One name's logit minus another's, at the end of a sentence that calls for one of "
            "the two as its indirect object. At each step, the model is run again from block "
            f"{config.layer}."
        ),
        information_boundary=(
            "For each pair of names, it is fitted on the unedited state, value and gradient of "
            f"{config.fit_prompts} other prompts. While it steers, it sees only the state, which "
            f"is the residual stream at the last position as it enters block {config.layer}."
        ),
        actions=(
            "An edit along the observer's direction, scaled so that an action of 1 moves the "
            f"observer's own estimate by {config.edit_gain:g}."
        ),
        decision_rule_and_loss=(
            f"The action is {config.gain:g} times the estimated distance to the setpoint, for "
            f"{config.steps} steps. Loss is the squared true distance, averaged over the steps. "
            "The side effect is how far the probabilities of all other next tokens have moved by "
            "the end, as a KL divergence in nats."
        ),
        deployment_setting=(
            f"{len(config.name_pairs)} pairs of names, with {config.test_prompts} prompts each. "
            "The goal is to move the logit difference from where it starts by each of these "
            f"amounts: {offsets}."
        ),
    )
