"""The committed control folders, and the scoring of trajectories."""

import io
import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from observerbench.measurements import run_task
from observerbench.measurements.control.baselines import (
    FIRST_ORDER_PROBES,
    GRADIENT,
    LIFTED_PROBES,
    Baseline,
    gradient_matched,
    ridge,
)
from observerbench.scoring import score
from observerbench.scoring.errors import InputError
from observerbench.scoring.storage.codec import disagreements
from observerbench.scoring.tasks.board import board_of, results_of
from observerbench.scoring.tasks.catalogue import load_task
from observerbench.scoring.tasks.control.design import read_design
from observerbench.scoring.tasks.control.metrics import group_episodes
from observerbench.scoring.tasks.control.running import shipped_systems, steer
from observerbench.scoring.tasks.entries import entry_predictions, load_entries

TASKS = ("control_analytic", "control_transformer", "control_steering_gpt2")


def by_condition(task, observer):
    row = board_of(task)[observer].to_json()
    return {part["condition"]: part for part in row["decision"]["by_condition"]}


@pytest.mark.parametrize(
    ("condition", "ratio"),
    [
        ("i0-o0", 1.00),
        ("i0.5-o0", 2.11),
        ("i1.15-o0", 6.20),
        ("i1.15-o0.25", 2.46),
        ("i1.15-o0.5", 1.12),
        ("i1.15-o0.75", 0.42),
        ("i1.15-o0.9", 0.15),
        ("i1.15-o1", 0.0),
    ],
)
def test_the_analytic_board_has_the_published_collateral_ratios(condition, ratio):
    task = load_task("control_analytic")
    first, lifted = (by_condition(task, name)[condition] for name in ("first-order", "lifted"))
    assert first["collateral"] / lifted["collateral"] == pytest.approx(ratio, abs=0.006)


def test_the_analytic_loss_is_the_published_one_less_the_label_noise():
    loss = by_condition(load_task("control_analytic"), "lifted")["i0-o0"]["loss"]
    assert loss + 0.03**2 == pytest.approx(0.0690, abs=2e-4)


def test_the_analytic_config_makes_the_committed_board(tmp_path):
    fresh = json.loads((run_task("control_analytic", tmp_path / "a") / "results.json").read_text())
    stored = results_of(load_task("control_analytic")).to_json()
    assert not list(disagreements(stored["boards"], fresh["boards"], 1e-3))


@pytest.mark.parametrize("name", TASKS)
def test_figures_match_pandas_on_the_files(name):
    task = load_task(name)
    episodes = pd.read_csv(task.folder / "episodes.csv")
    for row in board_of(task).to_json()["rows"]:
        if row["reference"]:
            continue
        table = episodes.merge(
            pd.read_csv(task.folder / "entries" / row["observer"] / "predictions.csv")
        )
        later = table.filter(regex=r"^value_(?!00)")
        loss = (later.sub(table.setpoint, axis=0) ** 2).mean(axis=1)
        error = table.estimate_00 - table.value_00
        collateral = table.filter(regex="^collateral_").ffill(axis=1).iloc[:, -1]
        still = (table.start_value - table.setpoint) ** 2
        means = np.average([loss, error.abs(), error**2, collateral, still], 1, table.weight)
        assert means == pytest.approx(
            [
                row["decision"]["loss"],
                row["prediction"]["mae"],
                row["prediction"]["rmse"] ** 2,
                row["decision"]["collateral"],
                row["decision"]["no_action_loss"],
            ]
        )


def test_intervals_match_students_over_name_pairs():
    task = load_task("control_steering_gpt2")
    runs = entry_predictions(task, None)["ridge-probe"]
    loss = group_episodes(read_design(task), None, 4000).figures(runs)["loss"]
    by_group = np.divide(loss.sums, loss.sizes)
    expected = list(stats.ttest_1samp(by_group, 0).confidence_interval())
    assert loss.interval == pytest.approx(expected, abs=0.05 * (expected[1] - expected[0]))


def test_episode_order_and_group_names_change_no_interval():
    task = load_task("control_transformer")
    design, runs = read_design(task), entry_predictions(task, None)["lifted"]
    renamed = [replace(one, group_id=str(hash(one.group_id))) for one in design.episodes]
    random.Random(0).shuffle(renamed)
    before, after = (
        group_episodes(one, None, 200).figures(runs)["loss"].interval
        for one in (design, replace(design, episodes=tuple(renamed)))
    )
    assert before == after


@pytest.mark.parametrize(
    "baseline", [Baseline(FIRST_ORDER_PROBES, LIFTED_PROBES), Baseline(LIFTED_PROBES, GRADIENT)]
)
def test_committed_trajectories_come_from_the_shipped_weights(baseline):
    task = load_task("control_transformer")
    design = read_design(task)
    some = [one for one in design.episodes if one.system_id == "i1.15-s3"]
    stored = entry_predictions(task, None)[baseline.card["observer_name"]]
    for name, fresh in steer(design, shipped_systems(task), baseline, episodes=some).items():
        assert fresh.values == pytest.approx(stored[name].values, abs=2e-4)
        assert fresh.estimates == pytest.approx(stored[name].estimates, abs=2e-4)


def test_weighted_ridge_matches_scikit_learn():
    from sklearn.linear_model import Ridge

    draw = np.random.default_rng(0)
    inputs, outputs, weights = draw.normal(size=(9, 14)), draw.normal(size=9), draw.random(9)
    ours, theirs = ridge(inputs, outputs, weights, 0.3), Ridge(0.3).fit(inputs, outputs, weights)
    assert [ours.intercept, *ours.slopes] == pytest.approx([theirs.intercept_, *theirs.coef_])


def test_the_matched_probe_keeps_the_gradients_slope():
    draw = np.random.default_rng(0)
    gradient = draw.normal(size=6)
    rows = [
        {"state": state, "value": draw.normal(), "weight": 1, "gradient": gradient}
        for state in draw.normal(size=(30, 6))
    ]
    assert gradient_matched(rows).slopes @ gradient == pytest.approx(gradient @ gradient)


def scored(change):
    task = load_task("control_analytic")
    table = change(pd.read_csv(io.BytesIO(load_entries(task)["lifted"].files[None])))
    return score(task, table, resamples=20)


def test_row_and_column_order_change_nothing():
    plain, shuffled = scored(lambda table: table), scored(lambda table: table.iloc[::-1, ::-1])
    assert (plain["prediction"], plain["decision"]) == (
        shuffled["prediction"],
        shuffled["decision"],
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table[1:], "is missing"),
        (lambda table: pd.concat([table, table[:1]]), "more than once"),
        (lambda table: table.assign(episode_id=table.episode_id + "x"), "has no episode"),
        (lambda table: table.assign(value_01=None), "empty cells"),
        (lambda table: table.assign(value_00=9), "its episode starts at"),
        (lambda table: table.drop(columns="estimate_01"), "estimate_01"),
        (
            lambda table: table.assign(schema_version="observerbench.control_trajectories.v2"),
            "newer",
        ),
    ],
)
def test_bad_trajectories_are_refused_with_the_cause(change, words):
    with pytest.raises(InputError, match=words):
        scored(change)
