"""Loading by a complete spec: nothing is guessed, and batches give what the whole file does."""

import random
import subprocess
import sys

import numpy as np
import pytest

from observerbench.scoring.inputs.api import (
    RepeatsAcrossBatches,
    new_batches,
    read_labelled,
    read_new,
)
from observerbench.scoring.inputs.columns import Columns
from observerbench.scoring.inputs.loading.cases import load
from observerbench.scoring.inputs.proposing.proposal import propose
from observerbench.scoring.inputs.questions import NoSuchMonitor
from observerbench.scoring.inputs.sources import open_sources
from observerbench.scoring.tables import content, write_csv


def test_a_spec_is_followed_whatever_other_columns_suggest(rows):
    spec = propose(open_sources(rows), Columns()).spec
    tempting = [
        row | {"y_true": 1 - row["label"], "weight": 3, "group": "a", "p_safe": 1 - row["good"]}
        for row in rows
    ]
    cases, notices = load(open_sources(tempting), spec)
    assert cases.unsafe.tolist() == [row["label"] == 1 for row in rows]
    assert list(cases.scores) == ["good", "weak"]
    assert (cases.weights, cases.groups, notices) == (None, None, [])
    with pytest.raises(NoSuchMonitor, match="'weak'"):
        load(open_sources([{"id": "a", "label": 1, "good": 0.5}]), spec)


def test_a_spec_says_whether_rows_can_be_loaded_apart(rows):
    long = [
        {"id": row["id"], "label": row["label"], "monitor": name, "score": row[name]}
        for row in rows
        for name in ("good", "weak")
    ]
    for inputs, chosen, whole in (
        (rows, Columns(), False),
        (rows, Columns(combine="max"), True),
        (long, Columns(), True),
        ([("a", rows[:30]), ("b", rows[30:])], Columns(), True),
    ):
        assert propose(open_sources(inputs), chosen).spec.needs_whole_files == whole


@pytest.fixture
def traffic(tmp_path, monkeypatch):
    """Writes 900 new cases to a file that is read in many batches."""
    monkeypatch.setattr(content, "PIECE_BYTES", 2000)
    generator = random.Random(0)
    cases = [
        {
            "id": f"n{at}",
            "label": generator.choice([0, 1, ""]),
            "good": generator.choice([generator.random(), "inf", ""]),
            "weak": -1 if at > 800 else generator.random(),
        }
        for at in range(900)
    ]

    def write(columns=("id", "label", "good", "weak"), again=0):
        table = [[case[column] for column in columns] for case in cases + cases[:again]]
        (path := tmp_path / "new.csv").write_bytes(write_csv(columns, table))
        return path

    return write


@pytest.mark.parametrize("columns", [("id", "label", "good", "weak"), ("good", "weak")])
def test_batches_give_the_cases_and_the_reading_of_the_whole(rows, traffic, columns):
    path, recorded = traffic(columns), read_labelled(rows)[1].columns
    whole, reading = read_new(path, recorded)
    batches, readings = zip(*new_batches(path, recorded), strict=True)
    assert len(batches) > 5
    assert [case for batch in batches for case in batch.ids] == list(whole.ids)
    for name, scores in whole.scores.items():
        np.testing.assert_array_equal(np.concatenate([b.scores[name] for b in batches]), scores)
    assert np.concatenate([b.labelled for b in batches]).tolist() == whole.labelled.tolist()
    assert (readings[-1].files, readings[-1].labels) == (reading.files, reading.labels)
    assert {each.kind for each in readings[-1].notices} == {each.kind for each in reading.notices}
    counted = [each for each in reading.notices if each.kind != "inputs.failure_code"]
    assert all(each in readings[-1].notices for each in counted)


def test_an_id_in_two_batches_is_noticed(rows, traffic):
    path, recorded = traffic(again=1), read_labelled(rows)[1].columns
    with pytest.raises(RepeatsAcrossBatches):
        list(new_batches(path, recorded))
    assert len(read_new(path, recorded)[0]) == 900


def test_one_score_is_read_with_the_standard_library_alone():
    program = (
        "import sys; sys.modules.update(numpy=None, arro3=None)\n"
        "from observerbench.scoring.inputs.cell_scores import Columns, score_of\n"
        "print(score_of('7/10', Columns()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "0.7"


@pytest.mark.parametrize("typed", ["CAFÉ", "café.", "cafe\u0301", "ｃafé"])
def test_a_slice_that_is_typed_in_two_ways_is_one(rows, typed):
    names = [typed, *["café"] * 19, *["c", "c++"] * 20]
    table = [row | {"category": name} for row, name in zip(rows, names, strict=True)]
    cases, reading = read_labelled(table)
    assert list(cases.slices) == ["café", *names[1:]]
    assert [notice.kind for notice in reading.notices] == ["inputs.slices_merged"]
    assert repr(typed) in reading.notices[0].text
