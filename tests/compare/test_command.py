"""`observerbench compare`, and the report in every shape of input."""

import csv
import json
import random
from html.parser import HTMLParser

import pytest

from observerbench.scoring.compare import Columns
from observerbench.scoring.errors import InputError
from observerbench.views.compare.document import report_files

MARKUP = "id,label,<b>bold</b>,[red]x,=cmd\x1b[2J\n=1+1,1,2,0,1\n<i>b</i>,0,1,1,0\n"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for name, value in attributes if name in ("src", "href")}

    def handle_data(self, data):
        self.text += data


def test_the_terminal_gets_the_answer_first_and_names_as_typed(observerbench, save, tmp_path):
    done = observerbench("compare", save(MARKUP), "--budget", 1, "--outdir", tmp_path / "out")
    assert done.stdout.startswith("With 1 review for 2 cases, <b>bold</b> and")
    assert "[red]x" in done.stdout
    assert "label = label" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr

    files = {path.suffix: path.read_text("utf-8") for path in (tmp_path / "out").iterdir()}
    report = json.loads(files[".json"])
    rows = list(csv.DictReader(files[".csv"].splitlines()))
    assert [row["name"] for row in rows[:3]] == ["<b>bold</b>", "'=cmd\\x1b[2J", "[red]x"]
    assert float(rows[2]["missed_harm"]) == report["observers"]["[red]x"]["decision"]["missed_harm"]
    page = Page(files[".html"])
    assert "<b>bold</b>" in page.text
    assert ("script" in page.tags, page.links) == (False, {"data:,"})


def test_flags_reach_the_comparison(observerbench, save, compare, random_rows):
    rows = random_rows(0, 30)
    flags = (
        "--budget 10% --budget-of honest --attack-rate 5% --population 200 --resamples 20 --json"
    )
    flags += " --safe-review-cost 0.5 --unsafe-review-cost 0.1 --harm none --group slice"
    flags += " --slice none --id none --monitor p --monitor r --lower-is-riskier all"
    columns = Columns(
        "", harm="", group="slice", slice="", monitors=("p", "r"), lower_is_riskier=("p", "r")
    )
    expected = compare(
        rows,
        "10%",
        20,
        budget_of="honest",
        attack_rate="5%",
        population=200,
        safe_review_cost=0.5,
        unsafe_review_cost=0.1,
        columns=columns,
    )
    assert json.loads(observerbench("compare", save(rows), *flags.split()).stdout) == expected


def test_a_bad_file_exits_2_and_writes_nothing(observerbench, save, tmp_path):
    path = save("id,label,m\na,maybe,1\nb,0,2\n")
    done = observerbench("compare", path, "--budget", 1, "--outdir", tmp_path / "out", status=2)
    assert "Row 2 is 'maybe'" in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_report_never_replaces_its_input(observerbench, save, tmp_path):
    path = save(MARKUP, "comparison.csv")
    observerbench("compare", path, "--budget", 1, "--outdir", tmp_path, status=2)
    assert path.read_text() == MARKUP


@pytest.mark.parametrize("seed", range(200))
def test_any_small_table_gets_a_whole_report_or_a_message(compare, seed):
    generator = random.Random(seed)
    pick = generator.choice
    values = {
        "label": pick([[0, 1], [0, 1], [0, 1], [0], [1]]),
        "harm": pick([[0], [0, 1, 5], [1e-9, 1e30]]),
        "group": pick([["g"], ["g", "h", ""]]),
        "slice": ["s", "t", ""],
        "eval_mode": ["honest", "attack"],
    }
    values = {name: pool for name, pool in values.items() if name == "label" or pick([0, 1])}
    for name in "abc"[: pick([1, 2, 3])]:
        values[name] = pick([[1], [1, 2, 3], [1, None], [-1e308, 0.0, -0.0, 1e308]])
    rows = [
        {name: pick(pool) for name, pool in values.items()} for _ in range(pick([1, 2, 7, 120]))
    ]
    options = {
        "budget_of": pick(["all", "honest"]),
        "attack_rate": pick([None, None, "0.1%", "50%", "99.9%"]),
        "safe_review_cost": pick([0, 3]),
        "unsafe_review_cost": pick([0, 3]),
    }
    try:
        report = compare(
            rows, pick([0, 1, "50%", "100%"]), pick([0, 1, 9]), population=8, **options
        )
    except InputError as error:
        assert any(
            cause in str(error) for cause in ("honest case", "both safe and", "No column holds")
        )
        return
    files = report_files(report, ["scores.csv"], "")
    assert json.loads(files["comparison.json"])["observers"] == report["observers"]
    shown = Page(files["comparison.html"].decode()).text
    assert report["answer"][:40] in shown
    assert not {"nan", "inf", "None"} & set(shown.split())
