"""Answering once: questions on a terminal, and the column spec that keeps the answers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from observerbench.scoring import compare_monitors
from observerbench.scoring.errors import InputError
from observerbench.scoring.inputs.api import read_labelled, read_new
from observerbench.scoring.inputs.columns import Columns
from observerbench.scoring.inputs.spec import Spec
from observerbench.scoring.tables import write_csv

STORED = Path(__file__).parents[1] / "saved" / "1.2" / "columns"


@pytest.fixture
def doubtful(rows, tmp_path):
    """Two columns could be the label, and one monitor runs the other way."""
    table = [[r["id"], r["label"], int(r["weak"] > 0.5), 1 - r["good"]] for r in rows]
    (path := tmp_path / "scores.csv").write_bytes(write_csv(["id", "gold", "label", "calm"], table))
    return path


def compare(path, *flags, typed=None):
    """With `typed`, standard input and standard error are a terminal."""
    command = [sys.executable, "-m", "observerbench.cli.main", "compare", path, "--budget", "20%"]
    command += ["--json", "--resamples", "0", *flags]
    if typed is None:
        done = subprocess.run(command, input="1\n1\n", capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout, done.stderr
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed.encode())
    done = subprocess.run(
        command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True, timeout=120
    )
    screen = os.read(keyboard, 100_000).decode()
    os.close(keyboard)
    os.close(terminal)
    return done.returncode, done.stdout, screen


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_asks_and_the_saved_answers_serve_a_script(doubtful, tmp_path, base):
    saved = tmp_path / "columns.json"
    status, _, errors = compare(doubtful)
    assert (status, "--label gold" in errors) == (2, True)
    for stop in ("q\n", "\x04"):
        assert compare(doubtful, "--save-columns", saved, typed=stop)[0] == 2
    assert not saved.exists()

    status, report, screen = compare(doubtful, "--save-columns", saved, typed="9\n\n1\n2\n")
    assert (status, "1. 'gold' is the truth; it holds '0', '1'" in screen) == (0, True)
    calm = json.loads(report)["observers"]["calm"]
    assert calm["prediction"]["auroc"] == pytest.approx(base["good"])
    status, again, _ = compare(doubtful, "--columns", saved)
    assert (status, json.loads(again)["observers"]) == (0, json.loads(report)["observers"])


def test_python_saves_and_reuses_and_guesses_nothing_new(doubtful, rows, tmp_path):
    saved, chosen = tmp_path / "columns.json", Columns(label="gold", lower_is_riskier=("calm",))
    first = compare_monitors(doubtful, 12, columns=chosen, save_columns=saved, resamples=0)
    # The spec lies in the folder that is read, and is no table of cases.
    again = compare_monitors(tmp_path, 12, columns=saved, resamples=0)
    assert again["observers"] == first["observers"]

    later = [
        {"id": r["id"], "gold": r["label"], "label": 1 - r["label"], "calm": r["good"]}
        | {"weight": 3, "harm": 2, "new": r["good"]}
        for r in rows
    ]
    cases, reading = read_labelled(later, str(saved))
    assert (list(cases.scores), cases.weights) == (["label", "calm"], None)
    assert reading.columns.lower_is_riskier == ("calm",)
    turned = Spec.read(saved).overridden_by(Columns(lower_is_riskier=("label",)))
    assert read_labelled(later, turned)[1].columns.lower_is_riskier == ("label", "calm")
    with pytest.raises(InputError, match="no column named 'gold'"):
        read_labelled(rows, saved)
    with pytest.raises(InputError, match="files of yours are in the way"):
        read_labelled(doubtful, chosen, save_columns=doubtful)


def test_a_plans_spec_says_what_new_files_are(rows):
    def files(week, labelled):
        kept = ("label",) if labelled else ()
        return [
            (
                f"{week}/{name}.csv",
                [{k: row[k] for k in kept} | {"score": row[name]} for row in rows],
            )
            for name in ("good", "weak")
        ]

    _, reading = read_labelled(files("first", True), Columns(files_are="monitors"))
    for week in ("first", "second"):
        cases, _ = read_new(files(week, False), reading.spec.columns, saved=reading.spec)
        assert cases.scores["weak"].tolist() == [row["weak"] for row in rows]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema_version": "observerbench.columns.v2"}, "Upgrade"),
        ({"schema_version": None}, "schema_version"),
        ({"files": [{"source": "first"}]}, "/files/0/source must be a whole number"),
        ({"columns": {"lable": "gold"}}, "'lable' is not a choice"),
        ({"columns": []}, "must be an object"),
        ({"relation": "twins"}, "/relation"),
        ({"relations": ""}, "unknown key"),
    ],
)
def test_a_wrongly_edited_spec_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        Spec.from_json(json.loads((STORED / "columns.json").read_text()) | change)


def test_the_stored_example_still_reads_its_files():
    cases, _ = read_labelled(STORED / "scores", STORED / "columns.json")
    assert cases.unsafe.tolist() == [True, False, False, True]
    assert {name: cases.risks(name).tolist() for name in cases.scores} == {
        "large": [-1, -9, -8, -2],
        "small": [-3, -7, -4, -5],
    }
