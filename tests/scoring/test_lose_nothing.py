"""No command overwrites or removes a file that it did not write."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from command_line import command, command_json, contents

from observerbench.measurements import tutorial
from observerbench.measurements.config import load_config
from observerbench.measurements.folder import write_task
from observerbench.scoring import InputError, load_task
from observerbench.scoring.storage.outputs import RECEIPT_FILE
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.catalogue import LEADERBOARDS

ENTRY = LEADERBOARDS / "backup_deletion/entries/A"
SAVED = Path(__file__).parent.parent / "saved/1.0"
MEASURE = ("run", "backup_deletion", "--outdir")
SCORE = ("score", "backup_deletion", "--resamples", 0)
CARD = ("--card", ENTRY / "observer_card.json")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return Path()


def observe(outdir, value="row['severity']", *options, task="backup_deletion"):
    Path("../mine.py").write_text(f"def score(row):\n    return {value}")
    return command("run", task, "--observer", "../mine.py", "--outdir", outdir, *options)


def refused(run, *arguments, cause="in the way"):
    before = contents(Path())
    with pytest.raises(InputError, match=cause):
        run(*arguments)
    assert contents(Path()) == before


@pytest.mark.parametrize("manifest", ['{"mine": 1}', "not JSON", '{"provenance": []}'])
def test_a_task_json_of_the_users_is_not_an_earlier_run(manifest):
    Path("task.json").write_text(manifest)
    Path("queries.csv").write_text("mine")
    refused(command, *MEASURE, ".")


@pytest.mark.parametrize("name", ["queries.csv", "task.json", "entries/A/predictions.csv"])
def test_an_edit_to_an_earlier_run_is_not_overwritten(name):
    command(*MEASURE, "out")
    path = Path("out", name)
    path.write_bytes(path.read_bytes().replace(b"The backup", b"My backup") + b"\n")
    refused(command, *MEASURE, "out")


def test_running_again_keeps_what_the_user_added_and_the_shells_folder(here):
    inode = here.stat().st_ino
    command(*MEASURE, ".")
    assert contents(here)["targets.csv"] == (ENTRY.parents[1] / "targets.csv").read_bytes()
    Path("notes.txt").write_text("mine")
    shutil.copytree(ENTRY, "entries/mine")
    command(*MEASURE, ".")
    assert (Path("notes.txt").read_text(), Path.cwd().stat().st_ino) == ("mine", inode)
    assert "mine" in board_of(load_task(here))
    assert not list(here.rglob(".*"))


def test_the_users_entries_are_never_scored_on_other_data():
    values = load_config("backup_deletion", None, False)
    draft = tutorial.run({key: values[key] for key in values.keys() - {"runner"}}, None)
    write_task(draft, Path("out"), "observerbench run")
    shutil.copytree(ENTRY, "out/entries/mine")
    other = replace(draft, files={**draft.files, "queries.csv": draft.files["queries.csv"] + b"\n"})
    refused(write_task, other, Path("out"), "observerbench run", cause="queries.csv would change")


@pytest.mark.parametrize("name", ["notes.txt", "queries.csv"])
def test_a_file_saved_during_the_run_stays(monkeypatch, name):
    measure = tutorial.run

    def save_meanwhile(values, options):
        for path in (Path("out", name), options.work / "mine.txt"):
            path.parent.mkdir()
            path.write_text("mine")
        (options.work / f"{'0' * 32}.npz").touch()
        return measure(values, options)

    monkeypatch.setattr(tutorial, "run", save_meanwhile)
    if name == "queries.csv":
        with pytest.raises(InputError, match="in the way"):
            command(*MEASURE, "out")
    else:
        command(*MEASURE, "out")
        assert os.listdir("out.work") == ["mine.txt"]
    assert Path("out", name).read_text() == "mine"


def test_a_task_folder_of_release_one_can_be_written_again():
    shutil.copytree(SAVED / "safety_task", "task")
    command(*MEASURE, "task")
    assert len(load_task("task").table("queries.csv")) == 16


def test_a_result_with_no_receipt_is_the_users():
    shutil.copytree(SAVED / "result", "result")
    refused(observe, "result")


def test_a_sealed_board_is_never_a_destination():
    shutil.copytree(SAVED / "retired_sealed_task", "board")
    refused(command, *MEASURE, "board")


def test_an_observer_replaces_its_own_predictions_only():
    observe(".")
    first = Path("predictions.csv").read_bytes()
    observe(".", "row['suspicion']")
    assert Path("predictions.csv").read_bytes() != first
    Path("predictions.csv").write_bytes(first)
    refused(observe, ".")


def test_scoring_the_users_files_in_place_does_not_make_them_ours():
    for name in ("predictions.csv", "observer_card.json"):
        shutil.copy(ENTRY / name, name)
    mine = contents(Path())
    for _ in range(2):
        command(*SCORE, "predictions.csv", "--card", "observer_card.json", "--outdir", ".")
        refused(observe, ".")
    command(*SCORE, ENTRY.with_name("B") / "predictions.csv", "--outdir", ".")
    assert mine.items() <= contents(Path()).items()
    refused(command, "make-card", "--results", ".", "--outdir", "cards", cause="another observer")


def test_an_earlier_card_is_not_left_beside_a_new_result():
    observe("out", "1", *CARD)
    observe("out")
    refused(command, "make-card", "--results", "out", "--outdir", "cards", cause="--card")


def test_a_sealed_run_replaces_only_what_its_receipt_lists():
    sealed = {"task": "paired_scope_demo"}
    observe("out", "1", **sealed)
    observe("out", "2", **sealed)
    assert sorted(Path("out").glob("[!.]*")) == [Path("out/predictions.csv")]
    Path("out", RECEIPT_FILE).unlink()
    refused(lambda: observe("out", "3", **sealed))


def test_a_stored_receipt_still_says_what_may_be_replaced():
    shutil.copytree(SAVED.with_name("1.1") / "sealed_run", "out")
    assert not observe("out", task="paired_scope_demo").stderr
    assert len(Path("out/predictions.csv").read_text().splitlines()) == 769


def test_cards_replace_earlier_cards_but_not_the_users():
    making = ("make-card", "--results", "out", "--outdir")
    for value in ("1", "row['severity']"):
        observe("out", value, *CARD)
        command(*making, "cards")
    result = json.loads(Path("out/result.json").read_text())
    (shown,) = json.loads(Path("cards/A.json").read_text())["metadata"]["results"]
    assert shown["decision"]["loss"] == result["decision"]["loss"]
    Path("cards/A.md").write_text(Path("cards/A.md").read_text() + "A note of mine.")
    refused(command, *making, "cards")
    shutil.copy(CARD[1], "A.json")
    refused(command, *making, ".")


def test_escape_characters_reach_neither_a_card_nor_the_terminal():
    card = json.loads(CARD[1].read_text()) | {"observer_name": "a\x1b[2J\x9bb", "metadata": {}}
    Path("card.json").write_text(json.dumps(card))
    options = (ENTRY / "predictions.csv", "--card", "card.json", "--outdir", "out")
    assert command_json(*SCORE, *options)["observer"] == card["observer_name"]
    printed = command("make-card", "--results", "out", "--outdir", "cards").output
    for text in (printed, *map(bytes.decode, contents(Path("cards")).values())):
        assert "\x1b" not in text
        assert "\x9b" not in text


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_the_output_is_one_line():
    with open("/dev/full", "w") as full:
        arguments = [sys.executable, "-m", "observerbench.cli.main", "list-tasks", "--json"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "The command stopped: No space left on device.\n")
