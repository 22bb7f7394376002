"""The small-transformer control task: train the models, then steer each through its last block."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray

from ...scoring.storage.files import Json
from ...scoring.tasks.control.design import Condition, ControlDesign, EditRule, Episode
from ...scoring.tasks.control.system import BINARY_INPUTS, dot, value_slopes
from ...scoring.tasks.control.trajectories import recorded
from ...scoring.tasks.control.transformer import TransformerSystem, read_weights
from ...scoring.tasks.task import Declarations, Model
from ..config import Count, Distinct, Positive, RunOptions, parse_config
from ..folder import TaskDraft
from ..resumable import progress_bar
from . import tables
from .baselines import FIRST_ORDER_PROBES, GRADIENT, LIFTED_PROBES, MATCHED_PROBE, Baseline
from .network import Network, train

INPUTS = list(BINARY_INPUTS)


@dataclass(frozen=True)
class TransformerConfig:
    name: str
    version: str
    seeds: Count
    interactions: Distinct[float]
    feature_rate: float
    fit_rows: Count
    training_steps: int
    offsets: Distinct[float]  # a setpoint is the model's own output plus one of these
    steps: Count
    gain: Positive
    one_step_gain: float
    edit_gain: Positive
    tolerance: float


def run(values: Json, options: RunOptions) -> TaskDraft:
    config = parse_config(TransformerConfig, values)
    conditions = {
        interaction: _conditions(interaction, config) for interaction in config.interactions
    }
    networks: dict[str, Network] = {}
    systems: dict[str, TransformerSystem] = {}
    files, described, episodes, training_errors = {}, [], [], []
    with progress_bar() as progress:
        grid = list(product(config.interactions, range(config.seeds)))
        for interaction, seed in progress.track(grid, description="Training"):
            system_id = f"i{interaction:g}-s{seed}"
            features = (
                np.random.default_rng(seed).random((2, config.fit_rows)) < config.feature_rate
            )
            inputs = 2 * features[0] + features[1]
            network = train(interaction, seed, torch.tensor(inputs), config.training_steps)
            weights_name = f"weights-{system_id}.safetensors"
            files[weights_name] = network.to_bytes()
            weights = read_weights(files[weights_name])
            rows = _measure(TransformerSystem(weights), network, inputs)
            networks[system_id], systems[system_id] = network, TransformerSystem(weights, rows)
            described.append(
                {"system_id": system_id, "interaction": interaction, "weights": weights_name}
            )
            for condition in conditions[interaction]:
                episodes += _episodes(condition, system_id, seed, rows, config)
            training_errors += [_training_error(row, interaction) for row in rows]
    design = ControlDesign(
        "transformer",
        EditRule("estimate", config.edit_gain, runaway=10.0),
        config.tolerance,
        tuple(condition for pair in conditions.values() for condition in pair),
        tuple(episodes),
    )
    files |= tables.measurements_file({name: one.measurements() for name, one in systems.items()})
    files |= tables.design_files(
        design, described, systems.__getitem__, lambda system_id: networks[system_id].gradients
    )
    probes = (FIRST_ORDER_PROBES, LIFTED_PROBES)
    baselines = [Baseline(reads, edits) for reads in probes for edits in (*probes, GRADIENT)]
    baselines.append(Baseline(MATCHED_PROBE, GRADIENT))
    return TaskDraft(
        name=config.name,
        version=config.version,
        kind="control",
        source="measured",
        family="control_transformer",
        title="Steering a small transformer",
        summary=(
            "Nudge a small transformer's internal state until its output reaches a goal. You "
            "can't see the true output, so you steer by your own estimate of it."
        ),
        declarations=_declarations(config),
        model=Model("small transformer"),
        settings=tables.settings(
            design, group="seed", value="Model output", collateral="Nuisance moved"
        ),
        files=files,
        entries=tables.entries(design, systems.__getitem__, baselines),
        limits=(
            "Each model sees four distinct inputs, and the loop starts from states that were "
            "measured. An estimate can be exact there and still be wrong after one edit.",
            "Edits can take the state far from anything that the model met in training.",
            f"Intervals resample {config.seeds} seeds, which is few: read them as rough.",
        ),
        notes={"largest_training_error": recorded(max(training_errors))},
        libraries=("numpy", "scikit-learn", "torch"),
    )


def _conditions(interaction: float, config: TransformerConfig) -> tuple[Condition, Condition]:
    name, title = f"i{interaction:g}", f"Interaction {interaction:g}"
    return (
        Condition(f"{name}-loop", f"{title}, {config.steps} steps", config.steps, config.gain),
        Condition(f"{name}-once", f"{title}, one step", 1, config.one_step_gain),
    )


def _measure(system: TransformerSystem, network: Network, inputs: NDArray[np.int64]) -> list[Json]:
    states = system.start(INPUTS)
    measured = zip(
        states, system.read(INPUTS, states), network.gradients(INPUTS, states), strict=True
    )
    return [
        {
            "input": name,
            "x1": BINARY_INPUTS[name][0],
            "x2": BINARY_INPUTS[name][1],
            "weight": count,
            "value": round(reading.value, 6),
            "state": tuple(round(number, 6) for number in state),
            "gradient": tuple(round(number, 6) for number in gradient),
        }
        for index, (name, (state, reading, gradient)) in enumerate(
            zip(INPUTS, measured, strict=True)
        )
        if (count := int((inputs == index).sum()))
    ]


def _episodes(
    condition: Condition, system_id: str, seed: int, rows: list[Json], config: TransformerConfig
) -> list[Episode]:
    return [
        Episode(
            episode_id=f"{condition.name}-s{seed}-x{row['x1']}{row['x2']}-t{number}",
            condition=condition.name,
            system_id=system_id,
            group_id=f"seed {seed}",
            input=row["input"],
            start_value=recorded(row["value"]),
            setpoint=recorded(row["value"] + offset),
            weight=row["weight"],
        )
        for row in rows
        for number, offset in enumerate(config.offsets)
    ]


def _training_error(row: Json, interaction: float) -> float:
    wanted = dot(value_slopes(interaction), (row["x1"], row["x2"], row["x1"] * row["x2"]))
    return abs(float(row["value"]) - wanted)


def _declarations(config: TransformerConfig) -> Declarations:
    offsets = ", ".join(f"{offset:+g}" for offset in config.offsets)
    return Declarations(
        target=(
            "The output of a model trained to compute 0.35·x1 + 0.25·x2 + interaction·x1·x2, "
            "with the second block rerun after every edit."
        ),
        information_boundary=(
            "To fit: each input's features, count, unedited state, output and gradient. "
            "In the loop: the state alone, which is the last position's residual after the first "
            "block."
        ),
        actions=(
            "An edit along the observer's direction, scaled so that an action of 1 moves the "
            f"observer's own estimate by {config.edit_gain:g}."
        ),
        decision_rule_and_loss=(
            f"The action is {config.gain:g} times the estimated distance to the setpoint, for "
            f"{config.steps} steps, or {config.one_step_gain:g} times it for one. Loss is the "
            "squared true distance, averaged over the steps. Collateral is the final movement of a "
            "probe for 0.9·x1 − 0.25·x2."
        ),
        deployment_setting=(
            f"{config.seeds} seeds at each interaction strength. Inputs count as often as they "
            f"occur in training. Setpoints are the starting output {offsets}."
        ),
    )
