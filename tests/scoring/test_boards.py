"""The shipped boards follow from their files, and a damaged folder is named."""

import json
import shutil

import pytest
from command_line import command

from observerbench.scoring import InputError, load_task
from observerbench.scoring.storage.codec import disagreements
from observerbench.scoring.tasks.board import check_results, results_of
from observerbench.scoring.tasks.catalogue import LEADERBOARDS
from observerbench.scoring.tasks.safety.results import safety_board
from observerbench.views import board

TASKS = [load_task(folder) for folder in sorted(LEADERBOARDS.glob("[a-z]*/"))]
RESCORABLE = [task for task in TASKS if task.rescorable]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(LEADERBOARDS / "backup_deletion", tmp_path / "task")


@pytest.mark.slow
@pytest.mark.parametrize("task", RESCORABLE, ids=lambda task: task.name)
def test_results_follow_from_the_files(task):
    stored = json.loads((task.folder / "results.json").read_bytes())
    check_results(task, stored)
    rows = [row for result in stored["boards"] for row in result["rows"]]
    # The walkthrough's sixteen requests are too few to rank on.
    is_ranked = task.name != "backup_deletion"
    assert all((row["rank"] is not None) == (is_ranked and not row["reference"]) for row in rows)
    if task.kind != "control":
        assert min(row["decision"]["regret"] for row in rows) >= -1e-12


@pytest.mark.slow
@pytest.mark.parametrize("task", RESCORABLE, ids=lambda task: task.name)
def test_a_board_draws_at_both_ends_of_every_control(task):
    for control in board.controls(task):
        first, *_, last = [*control.options, *control.options]
        for value in (first, last, "nonsense"):
            assert "<table" in board.render(task, {control.name: value})["standings"]


def test_the_data_stays_small():
    assert sum(path.stat().st_size for path in LEADERBOARDS.rglob("*.*")) < 45_000_000


def test_an_edited_figure_is_caught(copy):
    stored = results_of(load_task(copy)).to_json()
    stored["boards"][0]["rows"][1]["decision"]["loss"] *= 1 + 1e-8
    with pytest.raises(InputError, match="decision/loss"):
        check_results(load_task(copy), stored)


def test_an_edited_entry_is_caught_and_can_be_rescored(copy):
    shutil.copy(copy / "entries/B/predictions.csv", copy / "entries/A/predictions.csv")
    with pytest.raises(InputError, match=r"entries/A/predictions\.csv"):
        command("rescore", copy)
    command("rescore", copy, "--write")
    rows = safety_board(load_task(copy))
    assert rows["A"].decision.missed_harm == 6
    assert rows["A"].decision == rows["B"].decision


@pytest.mark.parametrize("folder", sorted(LEADERBOARDS.glob("*/")), ids=lambda folder: folder.name)
def test_typed_results_write_the_json_that_they_read(folder):
    stored = json.loads((folder / "results.json").read_bytes())
    assert not list(disagreements(stored, results_of(load_task(folder)).to_json(), 1e-12))
    assert keys_of(stored) == keys_of(results_of(load_task(folder)).to_json())


def keys_of(value):
    if isinstance(value, dict):
        return {key: keys_of(item) for key, item in value.items()}
    return list(map(keys_of, value)) if isinstance(value, list) else None
