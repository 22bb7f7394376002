"""One set of cases, and a check that any file made from it gives the same cases back."""

import csv
import io
import json
import random
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from observerbench.scoring.inputs.api import read_labelled, read_new
from observerbench.scoring.inputs.columns import Columns
from observerbench.scoring.inputs.proposing.proposal import best_reading
from observerbench.scoring.inputs.questions import Question
from observerbench.scoring.inputs.sources import open_sources
from observerbench.scoring.inputs.spec import Spec


@pytest.fixture(scope="session")
def rows():
    """60 cases, 15 of them unsafe, with a good and a weak monitor."""
    generator = random.Random(3)
    labels = generator.sample([1] * 15 + [0] * 45, 60)
    return [
        {
            "id": f"c{case}",
            "label": label,
            "good": round(0.3 * label + 0.01 + 0.6 * generator.random(), 4),
            "weak": round(0.1 * label + 0.01 + 0.8 * generator.random(), 4),
        }
        for case, label in enumerate(labels)
    ]


@pytest.fixture(scope="session")
def auroc():
    """By its definition, over the cases that have a score."""

    def auroc(labels, scores):
        unsafe, safe = (
            [s for y, s in zip(labels, scores, strict=True) if s is not None and y == side]
            for side in (1, 0)
        )
        wins = [(a > b) + (a == b) / 2 for a, b in product(unsafe, safe)]
        return round(sum(wins) / len(wins), 9)

    return auroc


@pytest.fixture(scope="session")
def base(rows, auroc):
    labels = [row["label"] for row in rows]
    return {name: auroc(labels, [row[name] for row in rows]) for name in ("good", "weak")}


@pytest.fixture(scope="session")
def aurocs(auroc):
    return lambda cases: {n: auroc(cases.unsafe, s) for n, s in cases.risks.items()}


def as_lists(cases, reading):
    """The cases' columns as lists, with None for NaN, beside their reading."""

    def listed(column):
        values = column.tolist() if isinstance(column, np.ndarray) else column
        return None if column is None else [v if v == v else None for v in values]

    names = ("ids", "unsafe", "severity", "benign_value", "weights", "groups", "labelled")
    return SimpleNamespace(
        **{name: listed(getattr(cases, name)) for name in names},
        scores={name: listed(scores) for name, scores in cases.scores.items()},
        risks={name: listed(cases.risks(name)) for name in cases.scores},
        reading=reading,
    )


@pytest.fixture(scope="session")
def read_path():
    return lambda inputs: as_lists(*read_labelled(inputs))


@pytest.fixture(scope="session")
def read_for_plan():
    return lambda inputs, recorded: as_lists(*read_new(inputs, recorded))


def as_files(content):
    files = content if isinstance(content, dict) else {"scores.csv": content}
    return [(name, as_bytes(name, table)) for name, table in files.items()]


def as_bytes(name, table):
    if isinstance(table, str | bytes):
        return table.encode() if isinstance(table, str) else table
    if name.endswith(".jsonl"):
        return "\n".join(map(json.dumps, table)).encode()
    writer = csv.DictWriter(text := io.StringIO(), list(table[0]))
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue().encode()


@pytest.fixture(scope="session")
def read():
    """Reads rows, or a dict of files. What it recorded must give the same cases again."""

    def read(content, columns=None, **choices):
        sources = open_sources(as_files(content))
        cases = as_lists(*read_labelled(sources, columns or Columns(**choices)))
        again, _ = read_labelled(sources, Columns.from_json(cases.reading.columns.to_json()))
        assert as_lists(again, cases.reading) == cases
        saved = Spec.from_json(json.loads(json.dumps(cases.reading.spec.to_json())))
        assert saved == cases.reading.spec
        assert as_lists(read_labelled(sources, saved)[0], cases.reading) == cases
        assert not any("--" in notice.text for notice in cases.reading.notices)
        return cases

    return read


@pytest.fixture(scope="session")
def ask():
    """The question that reading must raise. A page must still have a reading to show."""

    def ask(content, match=None, **choices):
        sources = open_sources(as_files(content))
        with pytest.raises(Question, match=match) as raised:
            read_labelled(sources, Columns(**choices))
        assert best_reading(sources, Columns(**choices)).all_columns
        assert "--" not in raised.value.summary
        return raised.value

    return ask


@pytest.fixture(scope="session")
def follow(read):
    """Reads again with the choice that a doubt offers under these flags."""

    def follow(content, doubt, flags=""):
        choice = next(choice for choice in doubt.choices if flags in choice.flags)
        return read(content, choice.applied_to(Columns()))

    return follow


@pytest.fixture(scope="session")
def notice():
    """The one notice that has these words."""

    def notice(cases, words):
        (found,) = [each for each in cases.reading.notices if words in each.text]
        return found

    return notice
