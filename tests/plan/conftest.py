import json
import runpy
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

from observerbench.cli.plan import apply, check, plan
from observerbench.scoring import InputError
from observerbench.scoring.tables import write_csv


@pytest.fixture(scope="session")
def simulation(root):
    return SimpleNamespace(**runpy.run_path(str(root / "benchmarks/plan_worlds.py")))


@pytest.fixture(scope="session")
def world(simulation):
    return simulation.World


@pytest.fixture
def save(tmp_path):
    """Write a dict of columns as a CSV file, with NaN as a blank."""

    def write(table, name="cases.csv"):
        columns = [
            column.tolist() if hasattr(column, "tolist") else column for column in table.values()
        ]
        rows = (
            [None if cell != cell else cell for cell in row] for row in zip(*columns, strict=True)
        )
        (tmp_path / name).write_bytes(write_csv(list(table), rows))
        return name

    return write


@pytest.fixture(scope="session")
def app():
    app = typer.Typer(pretty_exceptions_enable=False)
    for command in (plan, apply, check):
        app.command()(command)
    return app


@pytest.fixture
def command(app, tmp_path, monkeypatch):
    """Run a command in this process, in a scratch folder. It returns all that was printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        except InputError as error:
            assert status == 2, error
            return str(error)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return run
