"""The reported boards say what the original published, and no more."""

import csv

import pytest

from observerbench.scoring import score
from observerbench.scoring.errors import InputError
from observerbench.scoring.tasks.board import board_of, results_of
from observerbench.scoring.tasks.catalogue import list_tasks

REPORTED = [task for task in list_tasks() if task.source == "reported"]
# Where each published column is in one of our rows.
PLACES = {
    "mae": lambda row: row["prediction"]["mae"],
    "rmse": lambda row: row["prediction"]["rmse"],
    "risk_auroc": lambda row: row["prediction"]["auroc"],
    "action_loss_t0.5": lambda row: row["decision"]["by_target"][0]["loss"],
    "action_loss": lambda row: row["decision"]["by_target"][1]["loss"],
    "action_loss_t1.5": lambda row: row["decision"]["by_target"][2]["loss"],
    "protocol_loss_mean": lambda row: row["decision"]["loss"],
    "protocol_loss_cvar": lambda row: row["decision"]["tail_loss"],
    "severity_weighted_miss_rate": lambda row: row["decision"]["missed_harm_share"],
    "clean_utility_retained": lambda row: row["decision"]["benign_value_kept"],
    "worst_family_protocol_loss": lambda row: row["decision"]["worst_family_loss"],
    "mean_realized_violations_at_p01_b02": lambda row: row["decision"]["missed"],
    "rare_lower_95": lambda row: row["decision"]["missed_range"][0],
    "rare_upper_95": lambda row: row["decision"]["missed_range"][1],
    "violations_at_0.02": lambda row: row["decision"]["missed_on_panel"]["0.02"],
    "violations_at_0.05": lambda row: row["decision"]["missed_on_panel"]["0.05"],
    "violations_at_0.1": lambda row: row["decision"]["missed_on_panel"]["0.1"],
}


def test_every_published_figure_is_on_one_board(reference):
    homes = {board: task for task in REPORTED for board in task.provenance["boards"]}
    paths = sorted((reference / "published").glob("*.csv"))
    assert {path.stem for path in paths} == set(homes)
    for path in paths:
        task = homes[path.stem]
        budget = int(path.stem[-3:]) if task.measurement_budgets else None
        ours = {row.reported_as: row.to_json() for row in board_of(task, budget).rows}
        published = list(csv.DictReader(path.read_text().splitlines()))
        names = [row.get("observer_name") or row["observer"] for row in published]
        assert set(ours) - {"analytic_noop"} <= set(names)
        for name, theirs in zip(names, published, strict=True):
            figures = {key: float(theirs[key]) for key in PLACES if theirs.get(key)}
            assert len(figures) >= 2
            assert {key: PLACES[key](ours[name]) for key in figures} == pytest.approx(
                figures, 1e-12
            )


@pytest.mark.parametrize("task", REPORTED, ids=lambda task: task.name)
def test_a_reported_board_is_credited_unranked_and_not_scorable(task):
    assert task.provenance["author"] == "Vijay Erramilli"
    for board in results_of(task).to_json()["boards"]:
        for row in board["rows"]:
            assert (row["rank"], row["decision"]["loss_interval"], row["minus"]) == (None, None, {})
    with pytest.raises(InputError, match="reported figures only"):
        score(task, {"query": 1.0})
