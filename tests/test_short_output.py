"""`compare`, `plan` and `check` print their answer on one small screen, and the rest on request."""

import re
import textwrap
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parent.parent / "examples" / "monitors.csv"
PLAN = ("plan", EXAMPLE, "--budget", "2%", "--outdir", "plan")


def lines_on_screen(done):
    lines = (done.stdout + done.stderr).splitlines()
    return sum(len(textwrap.wrap(line, 100)) or 1 for line in lines)


@pytest.mark.parametrize(
    ("command", "answer", "detail"),
    [
        (("compare", EXAMPLE, "--budget", "2%", "--outdir", "report"), "Judge does best", "Oracle"),
        (PLAN, "The plan stops", "This assumes"),
        (("check", "plan/plan.json", EXAMPLE), "don’t break the plan", "98% confidence"),
    ],
    ids=["compare", "plan", "check"],
)
def test_the_example_takes_at_most_15_lines(observerbench, tmp_path, command, answer, detail):
    if command[0] == "check":
        observerbench(*PLAN, cwd=tmp_path)
    short = observerbench(*command, cwd=tmp_path)
    whole = observerbench(*command, "--details", cwd=tmp_path)
    assert lines_on_screen(short) <= 15
    assert answer in short.stdout.splitlines()[0]
    assert detail in whole.stdout and detail not in short.stdout
    assert "label = label" in whole.stdout
    assert short.stderr == whole.stderr


def test_a_plan_says_why_it_is_not_a_rule_that_stops_more(observerbench):
    printed = observerbench("plan", EXAMPLE, "--budget", "2%", "--today", "Judge=70").stdout
    own, rival = map(int, re.findall(r"stops (\d+)%", printed)[:2])
    assert ("chosen on part of the cases" in printed) is (rival > own)
    assert "Today you review when Judge is above 70" in printed
