"""The Python API as a notebook uses it."""

import copy
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest

from observerbench.scoring import InputError, compare_monitors, load_task, score, score_observer
from observerbench.scoring.effect.baselines import Ridge, additive

TASK = load_task("backup_deletion")
QUERIES = pd.read_csv(TASK.folder / "queries.csv")
FRAME = QUERIES.assign(predicted_risk=QUERIES.suspicion * QUERIES.severity)
FRAME = FRAME[["query_id", "predicted_risk"]]
SHUFFLED = FRAME.sample(frac=1, random_state=0)
SERIES = SHUFFLED.set_index("query_id").predicted_risk
VALUES = FRAME.predicted_risk.to_numpy()
FORMS = {
    "frame": SHUFFLED,
    "indexed frame": SHUFFLED.set_index("query_id"),
    "unnamed index": SHUFFLED.set_index("query_id").rename_axis(None).assign(note="x"),
    "one column": pd.DataFrame(VALUES),
    "series": SERIES,
    "plain series": FRAME.predicted_risk,
    "array": VALUES,
    "float32": VALUES.astype("float32"),
    "column vector": VALUES[:, None],
    "list": VALUES.tolist(),
    "dict": SERIES.to_dict(),
    "dict of columns": SHUFFLED.to_dict("list"),
    "records": SHUFFLED.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_predictions_scores_as_their_file(form):
    expected = score(TASK, TASK.folder / "entries/B/predictions.csv", resamples=20)
    found = score(TASK, FORMS[form], resamples=20)
    assert (found["prediction"], found["decision"]) == (
        expected["prediction"],
        expected["decision"],
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"predictions": None}, "type NoneType"),
        ({"predictions": 3.5}, "type float"),
        ({"predictions": np.array(3.5)}, "single value"),
        ({"predictions": set(VALUES)}, "type set"),
        ({"predictions": VALUES[1:]}, "15 values and no IDs"),
        ({"predictions": np.c_[VALUES, VALUES]}, "one column"),
        ({"predictions": SHUFFLED.predicted_risk}, "index of numbers"),
        ({"predictions": pd.concat([SERIES, SERIES[:1]])}, "repeat"),
        ({"predictions": SERIES[1:]}, "No row for 1 of 16"),
        ({"predictions": SERIES.where(SERIES > 1)}, "nan"),
        ({"predictions": ["high"] * 16}, "finite number"),
        ({"predictions": QUERIES}, "no predicted_risk column"),
        ({"task": 7}, "type int"),
        ({"card": ["a"]}, "type list"),
        ({"measurements": "40"}, "budget '40'"),
        ({"resamples": 1.5}, "whole number"),
    ],
)
def test_a_wrong_argument_is_an_input_error(arguments, cause):
    with pytest.raises(InputError, match=cause):
        score(**{"task": TASK, "predictions": VALUES} | arguments)


class ExpectedHarm:
    def score(self, row):
        return row["suspicion"] * row["severity"]


@pytest.mark.parametrize("form", ["class", "object", "method"])
def test_an_observer_may_be_a_class_an_object_or_a_function(form):
    observer = {"class": ExpectedHarm, "object": ExpectedHarm(), "method": ExpectedHarm().score}
    assert score_observer(TASK, observer[form], resamples=0)["decision"]["missed_harm"] == 6


@pytest.mark.parametrize(
    ("observer", "cause"),
    [
        (VALUES, r"type ndarray, which has no score\(\)"),
        (lambda row: None, r"^score returned None for every query\. Is a return missing\?$"),
        (lambda row: row["label"], "KeyError: 'label'. This row has: query_id, text, severity"),
    ],
    ids=["array", "no return", "key"],
)
def test_an_observers_mistake_gets_one_line(observer, cause):
    with pytest.raises(InputError, match=cause):
        score_observer(TASK, observer)


def test_a_python_file_is_decoded_as_python_does_it(tmp_path):
    path = tmp_path / "mine.py"
    source = "# coding: latin-1\ndef score(row):\n    return row['severity'] * (ord('é') == 233)"
    path.write_bytes(source.encode("latin-1"))
    expected = score(TASK, QUERIES.severity, resamples=0)
    assert score_observer(TASK, path, resamples=0)["decision"] == expected["decision"]
    path.write_bytes(source.encode("utf-16"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        score_observer(TASK, path)


def test_an_object_repeats_its_boards_row_and_none_used_is_said():
    task = load_task("ioi_gpt2")
    result = score_observer(task, Ridge(additive), measurements=40, resamples=0)
    frame = result.to_frame()
    assert frame.loc["(yours)", "loss"] == pytest.approx(frame.loc["additive", "loss"])
    zeros = np.zeros(len(task.table("queries.csv")))
    none, fewest = (score(task, zeros, measurements=used, resamples=0) for used in (0, 20))
    assert none == fewest | {"measurement_budget": 0}


def test_a_result_is_a_dict_that_shows_itself(root):
    result = score(TASK, VALUES, resamples=50)
    assert json.loads(json.dumps(result)) == result
    for copied in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert copied.to_frame().equals(result.to_frame())
    assert result.to_frame().loss["Do nothing"] == result["decision"]["no_action_loss"]
    assert result.plot().data[1].x[0] == result["decision"]["loss"]
    assert "<table" in result._repr_html_()


def test_a_comparison_shows_its_monitors_names_as_text(tmp_path):
    (tmp_path / "s.csv").write_text("id,label,<b>x,y\na,1,3,1\nb,0,2,2\nc,0,1,3\nd,1,2.5,0\n")
    report = compare_monitors(tmp_path / "s.csv", 1, resamples=0)
    assert report.to_frame().auroc["<b>x"] == 1
    assert "<b>" not in report._repr_html_() + report.plot().to_json()


@pytest.mark.parametrize(
    ("library", "method"), [("pandas", "to_frame"), ("plotly.subplots", "plot")]
)
def test_a_missing_extra_names_its_install_command(monkeypatch, library, method):
    result = score(TASK, VALUES.tolist(), resamples=0)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r'pip install "\.\[notebook\]"'):
        getattr(result, method)()
    assert (result._repr_html_() is None) == (library == "pandas")
