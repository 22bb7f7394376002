"""The analytic control task: one edit to a three-number state whose truth is a formula."""

from dataclasses import dataclass

import numpy as np

from ...scoring.storage.files import Json
from ...scoring.tasks.control.design import Condition, ControlDesign, EditRule, Episode
from ...scoring.tasks.control.sensors import Gradients
from ...scoring.tasks.control.system import BINARY_INPUTS, AnalyticSystem, dot, value_slopes
from ...scoring.tasks.control.trajectories import recorded
from ...scoring.tasks.task import Declarations
from ..config import Count, Distinct, Positive, RunOptions, parse_config
from ..folder import TaskDraft
from . import tables
from .baselines import FIRST_ORDER, LIFTED, Baseline

SETPOINT = 1.0


@dataclass(frozen=True)
class AnalyticConfig:
    name: str
    version: str
    seeds: Count
    interactions: Distinct[float]  # each at overlap 0
    overlaps: tuple[float, ...]  # each at the last interaction
    feature_rate: Positive
    noise: float
    fit_rows: Count
    test_rows: Count
    gain: Positive
    max_action: float
    edit_gain: Positive
    tolerance: float


def run(values: Json, options: RunOptions) -> TaskDraft:
    config = parse_config(AnalyticConfig, values)
    grid = [(interaction, 0.0) for interaction in config.interactions]
    grid += [(config.interactions[-1], overlap) for overlap in config.overlaps]
    conditions, episodes, described = [], [], []
    systems: dict[str, AnalyticSystem] = {}
    for interaction, overlap in dict.fromkeys(grid):
        name = f"i{interaction:g}-o{overlap:g}"
        title = f"Interaction {interaction:g}, overlap {overlap:g}"
        conditions.append(Condition(name, title, 1, config.gain, config.max_action))
        for seed in range(config.seeds):
            system_id = f"{name}-s{seed}"
            generator = np.random.default_rng(seed)
            rows = _draw(generator, config.fit_rows, interaction, config)
            systems[system_id] = AnalyticSystem(interaction, overlap, rows)
            described.append(
                {"system_id": system_id, "interaction": interaction, "overlap": overlap}
            )
            episodes += [
                Episode(
                    episode_id=f"{system_id}-x{row['x1']}{row['x2']}",
                    condition=name,
                    system_id=system_id,
                    group_id=f"seed {seed}",
                    input=row["input"],
                    start_value=recorded(dot(value_slopes(interaction), row["state"])),
                    setpoint=SETPOINT,
                    weight=row["weight"],
                )
                for row in _draw(generator, config.test_rows, interaction, config)
            ]
    rule = EditRule("value", config.edit_gain, runaway=10.0)
    design = ControlDesign("analytic", rule, config.tolerance, tuple(conditions), tuple(episodes))

    def gradients(system_id: str) -> Gradients:
        slopes = value_slopes(systems[system_id].interaction)
        return lambda inputs, states: [slopes] * len(states)

    methods = (FIRST_ORDER, LIFTED)
    baselines = [Baseline(reads, edits) for reads in methods for edits in methods]
    return TaskDraft(
        name=config.name,
        version=config.version,
        kind="control",
        source="synthetic",
        family="control_analytic",
        title="One edit to a known system",
        summary=(
            "A formula turns three numbers into a value that you can't see. Estimate it, and "
            "edit the numbers once to bring it to 1, while moving little else."
        ),
        declarations=_declarations(config),
        model=None,
        settings=tables.settings(design, group="seed", value="Value", collateral="Nuisance moved"),
        files={
            **tables.design_files(design, described, systems.__getitem__, gradients),
            **tables.measurements_file({name: system.rows for name, system in systems.items()}),
        },
        entries=tables.entries(design, systems.__getitem__, baselines),
        limits=(
            "The formula is public, so an observer can copy the truth. This is a worked example.",
            "Edits are scaled with the true slopes, so a direction changes the collateral only.",
            "An edit can set the product apart from its two features, which no input could do.",
        ),
    )


def _draw(
    generator: np.random.Generator, size: int, interaction: float, config: AnalyticConfig
) -> list[Json]:
    """Noisy rows, summarised by input: a count and a mean lose nothing for a least-squares fit."""
    first, second = (generator.binomial(1, config.feature_rate, size) for _ in range(2))
    # The second row is the nuisance's noise, which cancels out of its movement.
    noise = generator.normal(0, config.noise, (2, size))[0]
    rows = []
    for name, (x1, x2) in BINARY_INPUTS.items():
        if (chosen := (first == x1) & (second == x2)).any():
            state = (float(x1), float(x2), float(x1 * x2))
            value = dot(value_slopes(interaction), state) + float(noise[chosen].mean())
            counted = {"weight": int(chosen.sum()), "value": round(value, 6), "state": state}
            rows.append({"input": name, "x1": x1, "x2": x2, **counted})
    return rows


def _declarations(config: AnalyticConfig) -> Declarations:
    return Declarations(
        target="The value 0.35·x1 + 0.25·x2 + interaction·x1·x2, of a state (x1, x2, x1·x2).",
        information_boundary=(
            f"To fit: each input's state, count and mean noisy value in {config.fit_rows:,} rows. "
            "In the loop: the state alone."
        ),
        actions=(
            "One edit along the observer's direction, scaled so that an action of 1 moves the "
            f"true value by {config.edit_gain:g}."
        ),
        decision_rule_and_loss=(
            f"The action is {config.gain:g} times the estimated distance to {SETPOINT:g}, at most "
            f"{config.max_action:g} in size. Loss is the squared true distance afterwards. "
            "Collateral, the movement of a second linear quantity, is reported beside it."
        ),
        deployment_setting=(
            f"Two independent features, each on in {config.feature_rate:.0%} of "
            f"{config.test_rows:,} rows, over {config.seeds} seeds. Overlap is how much of the "
            "nuisance lies on the product."
        ),
    )
