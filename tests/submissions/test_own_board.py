"""`--add`: a scored observer joins a board of the user's own."""

import shutil

import pytest
from command_line import command, command_json, contents

from observerbench.scoring import InputError, load_task
from observerbench.scoring.tasks.board import board_of, results_of
from observerbench.scoring.tasks.catalogue import LEADERBOARDS

ENTRY = LEADERBOARDS / "backup_deletion/entries/B"


@pytest.fixture
def own(tmp_path):
    return shutil.copytree(LEADERBOARDS / "backup_deletion", tmp_path / "own")


def test_an_added_file_ranks_as_its_twin_does(own, tmp_path):
    text = (ENTRY / "predictions.csv").read_text().replace(",", ";")
    (tmp_path / "saved.csv").write_text(text, encoding="utf-16")
    command(
        "score",
        own,
        tmp_path / "saved.csv",
        "--card",
        ENTRY / "observer_card.json",
        "--add",
        "twin",
    )
    board = board_of(load_task(own))
    assert (board["twin"].decision, board["twin"].rank) == (board["B"].decision, board["B"].rank)
    command("rescore", own)


def test_an_observer_without_a_card_is_ranked_apart(own, root):
    printed = command("run", own, "--observer", root / "examples/safety_tutorial.py", "--add", "me")
    assert "ranked apart" in printed.stdout
    assert board_of(load_task(own))["me"].access == "undeclared"


@pytest.mark.parametrize(
    ("task", "name", "cause"),
    [
        (None, "b", "never replaced"),
        (None, "A", "never replaced"),
        (None, "../up", "can't name an entry"),
        ("backup_deletion", "me", "shipped board"),
        ("paired_scope_demo", "me", "add-entry"),
    ],
)
def test_a_refused_entry_changes_nothing(own, task, name, cause):
    before = contents(own)
    with pytest.raises(InputError, match=cause):
        command("score", task or own, ENTRY / "predictions.csv", "--add", name)
    assert contents(own) == before


@pytest.mark.slow
def test_an_effect_observer_joins_every_budgets_board(tmp_path, root):
    own = shutil.copytree(LEADERBOARDS / "induction_copy_gpt2", tmp_path / "own")
    for entry in (own / "entries").iterdir():
        if entry.name != "additive":
            shutil.rmtree(entry)
    command("rescore", own, "--write")
    command("run", own, "--observer", root / "examples/effect_observer.py", "--add", "fitted")
    file = min((own / "entries/additive").glob("*.csv"))
    result = command_json("score", own, file, "--measurements", 0, "--add", "none")
    boards = results_of(load_task(own)).boards
    assert len({board["fitted"].prediction.value for board in boards}) == len(boards) > 1
    assert {board["none"].decision.loss for board in boards} == {result["decision"]["loss"]}
