"""Running a researcher's file on a control task."""

import json

import pytest
from command_line import command_json

from observerbench.scoring import score, score_observer
from observerbench.scoring.errors import InputError
from observerbench.scoring.tasks.cards import validate_card
from observerbench.scoring.tasks.catalogue import load_task

FUNCTIONS = """
def estimate(state):
    return 0.35 * state[0] + 0.25 * state[1] + 1.15 * state[2]

def direction(state):
    return [0.35, 0.25, 1.15]

class Mine:
    estimate, direction = staticmethod(estimate), staticmethod(direction)

mine = Mine()
"""


def run_observer(task, observer, outdir, *options):
    return command_json("run", task.name, "--observer", observer, "--outdir", outdir, *options)


@pytest.fixture
def task():
    return load_task("control_analytic")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "my observer.py"
    path.write_text(FUNCTIONS)
    return path


@pytest.mark.parametrize("name", ["", ":Mine", ":mine"])
def test_a_run_writes_files_that_rescore_to_its_result(task, file, tmp_path, name):
    out = tmp_path / "out"
    result = run_observer(task, f"{file}{name}", out)
    assert json.loads((out / "result.json").read_text()) == result
    validate_card(json.loads((out / "observer_card.json").read_text()), "control")
    assert score(task, out / "predictions.csv", card=out / "observer_card.json") == result
    assert score_observer(task, file)["decision"] == result["decision"]
    # The file holds the true formula for this condition.
    exact = next(p for p in result["decision"]["by_condition"] if p["condition"] == "i1.15-o0")
    assert (exact["mae"], exact["regret"]) == (0, 0)


def test_a_replaced_controller_stays_marked_in_the_saved_file(task, file, tmp_path, root):
    controller = f"{root}/examples/control_slope.py:Cautious"
    run_observer(task, str(file), tmp_path / "out", "--controller", controller)
    assert score(task, tmp_path / "out/predictions.csv")["decision"]["comparable"] is False


@pytest.mark.slow
def test_the_examples_estimate_and_steer_in_opposite_orders(root, tmp_path):
    task = load_task("control_transformer")
    probe, slope = (
        run_observer(task, f"{root}/examples/{name}", tmp_path, "--resamples", 0)
        for name in ("control_observer.py", "control_slope.py:Slope")
    )
    assert probe["prediction"]["mae"] < slope["prediction"]["mae"]
    assert probe["decision"]["loss"] > slope["decision"]["loss"]


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        (FUNCTIONS, ":Yours", "defines no 'Yours'. It has: Mine, mine"),
        ("def estimate(:", "", "line 1: SyntaxError"),
        ("class A:\n def __init__(self, size): ...", ":A", "TypeError"),
        ("def estimate(state):\n  return state[9]", "", "IndexError on line 2, at step 0"),
        (None, ":Mine", "can't be read"),
    ],
)
def test_a_bad_file_gets_a_message_and_nothing_is_written(task, tmp_path, source, name, words):
    path = tmp_path / "bad.py"
    if source:
        path.write_text(source)
    with pytest.raises(InputError, match=words):
        run_observer(task, f"{path}{name}", tmp_path / "out")
    assert not (tmp_path / "out").exists()
