"""`observerbench compare`, and the report in every shape of input."""

import csv
import json
import random
import shlex
from html.parser import HTMLParser

import pandas as pd
import pytest
from typer import Typer
from typer.testing import CliRunner

from observerbench.cli.compare import compare as command
from observerbench.scoring import Columns, compare_monitors
from observerbench.scoring.compare.comparison import Comparison
from observerbench.scoring.compare.settings import Settings, parse_budget
from observerbench.scoring.errors import InputError
from observerbench.scoring.inputs.api import read_labelled
from observerbench.scoring.inputs.questions import Question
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
    options = "--budget", 1, "--details", "--outdir", tmp_path / "out"
    done = observerbench("compare", save(MARKUP), *options)
    assert done.stdout.startswith("With 1 review for 2 cases, <b>bold</b> and")
    assert "[red]x" in done.stdout
    assert "label = label" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr

    files = {
        path.suffix: path.read_text("utf-8") for path in (tmp_path / "out").glob("comparison.*")
    }
    report = json.loads(files[".json"])
    rows = list(csv.DictReader(files[".csv"].splitlines()))
    assert [row["name"] for row in rows[:3]] == ["<b>bold</b>", "'=cmd\\x1b[2J", "[red]x"]
    assert float(rows[2]["missed_harm"]) == report["observers"]["[red]x"]["decision"]["missed_harm"]
    page = Page(files[".html"])
    assert "<b>bold</b>" in page.text
    assert ("script" in page.tags, page.links) == (False, {"data:,"})


def test_flags_reach_the_comparison(save, compare, random_rows):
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
    assert json.loads(in_process(save(rows), *flags.split())) == expected


def test_a_bad_file_exits_2_and_writes_nothing(observerbench, save, tmp_path):
    path = save("id,label,m\na,maybe,1\nb,0,2\n")
    done = observerbench("compare", path, "--budget", 1, "--outdir", tmp_path / "out", status=2)
    assert "Row 2 is 'maybe'" in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_report_never_replaces_its_input(save, tmp_path):
    path = save(MARKUP, "comparison.csv")
    with pytest.raises(InputError, match="one of the inputs"):
        in_process(path, "--budget", 1, "--outdir", tmp_path)
    assert path.read_text() == MARKUP


def in_process(*arguments):
    app = Typer()
    app.command()(command)
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_only_an_earlier_report_is_replaced(save, tmp_path):
    arguments = (save(MARKUP), "--resamples", 0, "--outdir", tmp_path, "--budget")
    in_process(*arguments, 1)
    in_process(*arguments, 2)
    assert json.loads((tmp_path / "comparison.json").read_text())["settings"]["budget"] == "2"
    save("<p>My own notes on ObserverBench</p>", "comparison.html")
    with pytest.raises(InputError, match="files of yours are in the way"):
        in_process(*arguments, 1)


@pytest.mark.parametrize(
    "files",
    [
        ["label,m\n1,2\n0,1\n", "label,m\n1,1\n0,3\n"],
        ["y_true,label,m\n1,0,2\n0,1,1\n"],
        ["label,m\n-1,2\n0,1\n1,3\n"],
        ["label,m\nx,2\n,1\n"],
        ["id,label,m\na,1,2\na,1,3\nb,0,1\n"],
        ["label,m\n1,2\n0,it's down\n0,1\n"],
        ["label,reply\n1,<score>2</score>\n0,<score>1</score>\n"],
        ["label,severity,m\n1,high,2\n0,low,1\n"],
    ],
    ids=range(8),
)
def test_every_flag_that_a_question_names_does_what_its_choice_says(save, files):
    paths = [save(text, f"{at}.csv") for at, text in enumerate(files)]
    with pytest.raises(Question) as raised:
        read_labelled(paths)
    assert raised.value.choices
    for choice in raised.value.choices:
        assert f"({choice.flags})" in str(raised.value)
        flags = shlex.split(f"--budget 1 --resamples 0 --json {choice.flags}")
        expected = read_labelled(paths, choice.applied_to(Columns()))[1].columns_json()
        assert json.loads(in_process(*paths, *flags))["columns"] == expected


def test_a_data_frame_gives_what_its_file_gives(compare, random_rows):
    rows = random_rows(1, 30)
    frame, expected = pd.DataFrame(rows), compare(rows, 5)["observers"]
    for held in (frame, frame.set_index("id"), dict(frame), rows, [frame[:10], frame[10:]]):
        assert compare_monitors(held, 5, resamples=0)["observers"] == expected
    for wrong in (None, 7, object(), [], [None], {"label": 1}, frame.p.to_numpy()):
        with pytest.raises(InputError):
            compare_monitors(wrong, 5)


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(n, marks=pytest.mark.slow) for n in range(20, 200))]
)
def test_any_small_table_gets_a_whole_report_or_a_message(seed):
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
    settings = Settings(
        parse_budget(pick([0, 1, "50%", "100%"])),
        budget_of=pick(["all", "honest"]),
        attack_rate=pick([None, None, 0.001, 0.5, 0.999]),
        safe_review_cost=pick([0, 3]),
        unsafe_review_cost=pick([0, 3]),
        population=8,
    )
    try:
        cases = read_labelled(rows, Columns(label="label"))
        report = Comparison(*cases).report(settings, pick([0, 1, 9]))
    except InputError as error:
        causes = (
            "honest case",
            "both safe and",
            "No column holds",
            "No case is left",
            "than chance",
        )
        assert any(cause in str(error) for cause in causes)
        return
    files = report_files(report, "")
    assert json.loads(files["comparison.json"])["observers"] == report.to_json()["observers"]
    shown = Page(files["comparison.html"].decode()).text
    assert report.to_json()["answer"][:40] in shown
    assert not {"nan", "inf", "None"} & set(shown.split())
