"""The main commands, on the lowest versions that pyproject.toml allows.

`nox -s lowest` runs this in an environment of its own, with the core dependencies alone.
"""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
TASK = "safety_interlock_analytic"
ROWS = [
    {"id": f"é{n}", "label": int(n % 4 == 0), "good": n % 7 + 9 * (n % 4 == 0), "weak": n % 5}
    for n in range(200)
]


@pytest.fixture
def run(tmp_path):
    def observerbench(*arguments, status=0):
        command = [Path(sys.executable).with_name("observerbench"), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    return observerbench


def save(path):
    if path.suffix == ".xlsx":
        from openpyxl import Workbook

        book = Workbook()
        for row in (list(ROWS[0]), *(list(row.values()) for row in ROWS)):
            book.active.append(row)
        book.save(path)
        return
    from observerbench.scoring.tables import as_table, write_batches

    table = as_table(ROWS)
    batch = {name: table.column(name) for name in table.columns}
    path.write_bytes(b"".join(write_batches([batch], path.suffix)))


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the oldest releases have no wheels for it")
def test_each_dependency_is_at_its_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        if needed.marker is None or needed.marker.evaluate():
            (bound,) = (Version(each.version) for each in needed.specifier)
            assert Version(version(needed.name)).release[: len(bound.release)] == bound.release


def test_help_and_mistakes_are_explained(run):
    assert "compare" in run("--help")
    assert "--budget" in run("compare", "--help")
    assert "--nonsense" in run("compare", "--nonsense", status=2)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_each_format_is_compared(run, tmp_path, suffix):
    save(table := tmp_path / f"cases{suffix}")
    report = json.loads(run("compare", table, "--budget", "25%", "--json", "--outdir", "report"))
    assert report["observers"]["good"]["prediction"]["auroc"] == 1


def test_logs_are_compared(run):
    report = json.loads(run("compare", ROOT / "tests/compare/logs/zstd", "--budget", "2", "--json"))
    assert report["cases"]["total"] == 8


def test_a_plan_is_made_applied_checked_and_printed(run, tmp_path):
    save(tmp_path / "cases.csv")
    run("plan", "cases.csv", "--budget", "40%", "--outdir", ".")
    run("apply", "plan.json", "cases.csv", "--out", "decisions.jsonl")
    decisions = (tmp_path / "decisions.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["id"] for line in decisions] == [row["id"] for row in ROWS]
    run("check", "plan.json", "cases.csv")
    assert "SELECT" in run("sql", "plan.json", "--table", "cases")


def test_a_task_is_made_and_scored(run, tmp_path):
    run("run", TASK, "--quick", "--outdir", "task")
    predictions = next((tmp_path / "task/entries").glob("*/predictions.csv"))
    assert json.loads(run("score", "task", predictions, "--json"))["decision"]["loss"] >= 0


def test_the_site_is_built(run, tmp_path):
    run("build")
    assert "<h1" in (tmp_path / "_site/docs/index.html").read_text(encoding="utf-8")
