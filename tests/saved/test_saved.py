"""What users stored with a release must open in every later one, and a newer format is refused.

Each folder here holds one small example of every format, as the release of that name wrote it.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from observerbench.builder.build import earlier_files
from observerbench.builder.pages import boards
from observerbench.builder.site import Site
from observerbench.scoring import InputError, compare_monitors, load_task, score
from observerbench.scoring.storage.codec import disagreements
from observerbench.scoring.tasks.board import check_results, read_results
from observerbench.scoring.tasks.cards import read_card
from observerbench.scoring.tasks.entries import load_entries
from observerbench.scoring.tasks.results import point_figures
from observerbench.scoring.tasks.saved_results import card_files

SAVED = Path(__file__).parent / "1.0"
TASKS = ["safety_task", "effect_task", "control_task"]


def stored(name):
    return json.loads((SAVED / name).read_text("utf-8"))


def assert_still_holds(old, new):
    """Later releases may add keys, but not drop or change one."""

    def kept(old, new):
        if isinstance(old, dict) and isinstance(new, dict):
            return {key: kept(old[key], new[key]) for key in old}
        if isinstance(old, list) and isinstance(new, list):
            return [kept(*pair) for pair in zip(old, new, strict=True)]
        return new

    assert list(disagreements(old, kept(old, new), 1e-9)) == []


def assert_figures_hold(old, new):
    """Intervals and ranks are made anew, by the present method."""
    assert_still_holds(point_figures(old, old), point_figures(new, old))


@pytest.mark.parametrize("name", TASKS)
def test_a_task_folder_opens_and_rescores(name):
    task, old = load_task(SAVED / name), stored(f"{name}/results.json")
    check_results(task, old)
    check_results(task, read_results(task).to_json())
    old["boards"][0]["rows"][0]["decision"]["loss"] += 0.01
    with pytest.raises(InputError, match="don't follow"):
        check_results(task, old)
    assert load_entries(task).keys() == {path.name for path in (task.folder / "entries").iterdir()}


@pytest.mark.parametrize("name", [*TASKS, "retired_sealed_task"])
def test_a_task_folder_still_gets_its_pages(name):
    site = Site([task := load_task(SAVED / name)], None, None)
    boards.add_pages(site)
    for entry in load_entries(task):
        assert f"leaderboards/{task.name}/entries/{entry}/index.html" in site.files


def test_a_result_comes_out_again_and_still_makes_a_card():
    entry = SAVED / "safety_task/entries/A"
    fresh = score(
        SAVED / "safety_task", entry / "predictions.csv", card=entry / "observer_card.json"
    )
    assert_figures_hold(stored("result/result.json"), fresh)
    card = read_card(card_files(SAVED / "result")["A.json"], "A.json")
    assert card["metadata"]["results"][0]["decision"]["missed_harm"] == 24


def test_a_comparison_keeps_its_keys():
    fresh = compare_monitors(SAVED / "monitors.csv", 1, resamples=0)
    old = stored("comparison.json")
    assert fresh["answer"].startswith(old.pop("answer"))
    # This sentence has been put more plainly since.
    del old["settings"]["convention"]
    assert "1 of 4" in fresh["settings"]["convention"]
    assert_still_holds(old, json.loads(json.dumps(fresh)))


def test_a_comparison_keeps_its_attacker_and_its_weighting():
    folder = SAVED.with_name("1.2") / "comparison"
    old = json.loads((folder / "comparison.json").read_bytes())
    fresh = json.loads(json.dumps(compare_monitors(folder / "monitors.csv", "10%", resamples=0)))
    for part in ("observers", "tries_curve", "consulted", "audit_safety", "weighted_by_harm"):
        assert_still_holds(old[part], fresh[part])


def test_a_sealed_board_still_takes_an_entry(observerbench, tmp_path):
    board = shutil.copytree(SAVED / "retired_sealed_task", tmp_path / "board")
    assert_figures_hold(
        stored("retired_sealed_task/results.json"), read_results(load_task(board)).to_json()
    )
    checked = observerbench("preflight", board, SAVED / "bundle", "--json").stdout
    assert_still_holds(stored("preflight.json"), json.loads(checked))
    files = (SAVED / "bundle/predictions.csv", "--card", SAVED / "bundle/observer_card.json")
    targets = ("--targets", SAVED / "retired_targets.json")
    observerbench("score", board, *files, *targets, "--outdir", tmp_path / "scored")
    observerbench("add-entry", tmp_path / "scored", "--board", board)
    assert len(load_entries(load_task(board))) == 2


def test_a_sealed_board_with_its_counts_opens_unchanged():
    folder = SAVED.with_name("1.2") / "sealed_safety_task"
    results = read_results(load_task(folder)).to_json()
    assert_still_holds(json.loads((folder / "results.json").read_bytes()), results)
    assert all(row["decision"]["loss_interval"] for row in results["boards"][0]["rows"])


def test_an_earlier_site_is_recognised():
    assert earlier_files(SAVED / "site") == {"old.html"}


def open_task(folder):
    task = load_task(folder)
    load_entries(task)
    results = read_results(task).to_json()
    return task.rescorable and check_results(task, results)


def open_predictions(folder):
    return [score(SAVED / folder.name, path) for path in folder.glob("entries/*/predictions*.csv")]


@pytest.mark.parametrize(
    ("name", "opener"),
    [
        ("safety_task/task.json", open_task),
        ("safety_task/results.json", open_task),
        ("safety_task/entries/A/observer_card.json", open_task),
        ("effect_task/entries/by-effect/observer_card.json", open_task),
        ("control_task/entries/first-order/observer_card.json", open_task),
        ("safety_task/entries/A/predictions.csv", open_predictions),
        ("effect_task/entries/by-effect/predictions-b001.csv", open_predictions),
        ("effect_task/entries/by-loss/predictions-b001.csv", open_predictions),
        ("control_task/entries/first-order/predictions.csv", open_predictions),
        ("retired_sealed_task/entries/severity/result.json", open_task),
        ("result/result.json", card_files),
        ("site/observerbench-site.json", earlier_files),
    ],
)
def test_a_newer_version_is_refused_by_name(tmp_path, name, opener):
    folder = shutil.copytree(SAVED / Path(name).parts[0], tmp_path / Path(name).parts[0])
    path = tmp_path / name
    path.write_text(re.sub(r"(observerbench\.\w+\.v)\d+", r"\g<1>99", path.read_text("utf-8")))
    with pytest.raises(InputError, match=r"v99, which is newer.*Upgrade"):
        opener(folder)
