"""The command line, as a user runs it."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
from command_line import command, command_json

from observerbench.scoring import InputError, load_task
from observerbench.scoring.storage.codec import disagreements
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.cards import read_card
from observerbench.scoring.tasks.catalogue import LEADERBOARDS

ENTRY = LEADERBOARDS / "backup_deletion/entries/A"


def test_the_lists_agree_with_one_another():
    tasks = command_json("list-tasks")
    assert {task["source"] for task in tasks} == {"measured", "synthetic", "reported"}
    assert {task["name"]: task["model"] for task in tasks}["ioi_gpt2"] == "openai-community/gpt2"
    for kind in ("effect", "safety"):
        assert command_json(f"list-{kind}-tasks") == [
            task for task in tasks if task["kind"] == kind
        ]
    safety = {task["name"] for task in tasks if task["kind"] == "safety"}
    assert (
        {"backup_deletion"}
        <= {row["task"] for row in command_json("list-safety-results")}
        <= safety
    )
    assert "Observer B" in command("list-safety-results", "backup_deletion").stdout


def test_an_entrys_command_repeats_its_row():
    file = LEADERBOARDS / "ioi_gpt2/entries/additive/predictions-b040.csv"
    result = command_json("score", "ioi_gpt2", file, "--measurements", 40)
    row = board_of(load_task("ioi_gpt2"), 40)["additive"]
    assert not list(disagreements(result["prediction"], row.prediction.to_json(), 1e-12))
    assert result["decision"]["loss_interval"] == pytest.approx(row.decision.loss_interval, 1e-12)


def test_a_saved_result_becomes_a_card(tmp_path):
    card = json.loads((ENTRY / "observer_card.json").read_text()) | {"observer_name": "../<b>x"}
    (tmp_path / "card.json").write_text(json.dumps(card | {"metadata": {}}))
    options = ("--card", tmp_path / "card.json", "--outdir", tmp_path / "result")
    assert (
        "1.515625"
        in command("score", "backup_deletion", ENTRY / "predictions.csv", *options).stdout
    )
    command("make-card", "--results", tmp_path / "result", "--outdir", tmp_path / "cards")
    made = read_card((tmp_path / "cards/b-x.json").read_bytes(), "card")
    assert made["metadata"]["results"][0]["decision"]["missed_harm"] == 24
    assert r"\<b\>x" in (tmp_path / "cards/b-x.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("score", "nowhere", ENTRY / "predictions.csv"), "neither a task nor a folder"),
        (("score", "backup_deletion", "absent.csv"), "absent.csv can't be read"),
        (("score", "ioi_gpt2", ENTRY / "predictions.csv"), "no predicted_effect column"),
        (("score", "reported_ioi_gpt2", ENTRY / "predictions.csv"), "reported figures"),
        (("score", "backup_deletion", ENTRY / "predictions.csv", "--measurements", 7), "budget 7"),
        (("score", "backup_deletion", ENTRY / "predictions.csv", "--resamples", -1), "use 0"),
        (("run", "nothing"), "No config is named"),
        (("make-card", "--results", "."), "holds no results"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(monkeypatch, tmp_path, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=re.escape(cause)):
        command(*arguments, "--outdir", "out")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def score(row):\n    return (", "line 2: SyntaxError"),
        ("def score(row):\n\n    return row['label']", "line 3: KeyError"),
        ("def score(row):\n    return float('nan')", "returned nan"),
        ("import sys\nsys.exit()", "line 2: SystemExit"),
        ("x = 1", "must define score(row)"),
    ],
)
def test_an_observers_mistake_is_pointed_at(tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=re.escape(cause)):
        command("run", "backup_deletion", "--observer", tmp_path / "mine.py", "--outdir", tmp_path)


def test_a_bad_config_lists_its_problems(observerbench, tmp_path):
    (tmp_path / "bad.yaml").write_text("runner: tutorial\nreview_share: lots\ncolour: red\n")
    arguments = ("run", "mine", "--config", "bad.yaml", "--outdir", "out")
    message = observerbench(*arguments, status=2, cwd=tmp_path).stderr
    for cause in ("'review_share' is 'lots'", "'colour' is not a setting", "'requests' is missing"):
        assert cause in message


def test_the_demo_needs_only_the_standard_library(root, tmp_path):
    make = ["make", "demo", f"PYTHON={sys.executable} -S"]
    bare = os.environ | {"OBSERVERBENCH_CACHE": str(tmp_path)}
    shown = subprocess.run(make, cwd=root, env=bare, capture_output=True, text=True, check=True)
    for words in (
        "24 harm points through against 6",
        "gpt2",
        "beats doing nothing",
        "fetch qwen-copy-v2",
    ):
        assert words in shown.stdout


def test_the_version_is_the_projects(observerbench, root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert observerbench("--version").stdout == f"observerbench {project['version']}\n"


def test_a_name_that_the_terminal_cannot_show_is_escaped(observerbench, tmp_path):
    (tmp_path / "scores.csv").write_text("id,label,Zoë\na,1,2\nb,0,1\n", encoding="utf-8")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = observerbench("compare", tmp_path / "scores.csv", "--budget", "1", env=ascii_only)
    assert "Zo\\xeb" in done.stdout
