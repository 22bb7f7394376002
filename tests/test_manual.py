"""The commands and programs in the README and the manual, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import observerbench.scoring
from observerbench.cli.main import app
from observerbench.scoring import score_observer


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.S | re.M)


@pytest.fixture
def clone(root, tmp_path):
    for name in ("examples", "leaderboards", "measurements"):
        (tmp_path / name).symlink_to(root / name)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["README.md", "docs/commands.md", "docs/compare.md", "docs/plans.md", "docs/search.md"]
)
def test_a_pages_commands_run(root, clone, page):
    lines = "".join(blocks(root / page, "sh")).replace("\\\n", "").splitlines()
    commands = [line for line in lines if line.startswith("observerbench ")]
    assert commands
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", "\n".join(commands)],
        cwd=clone,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_python_examples_run(root, clone, monkeypatch, capsys):
    program, observer = blocks(root / "docs/python-api.md", "python")
    monkeypatch.chdir(clone)
    exec(program, {})
    assert "reviews for 2% of" in capsys.readouterr().out
    (clone / "by_loss.py").write_text(observer)
    result = score_observer("ioi_gpt2", "by_loss.py", resamples=0)
    assert result["prediction"]["mae"] is None
    assert result["decision"]["loss"] == pytest.approx(result["baselines"]["direct-loss"], rel=1e-9)


def test_every_public_name_and_command_is_in_the_manual(root):
    api, commands = ((root / f"docs/{name}.md").read_text() for name in ("python-api", "commands"))
    for name in observerbench.scoring.__all__:
        assert getattr(observerbench.scoring, name).__name__ == name
        assert f"`{name}" in api
    for command in app.registered_commands:
        assert f"`{command.callback.__name__.replace('_', '-')}" in commands
