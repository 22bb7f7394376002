"""The project as a user installs it: in an empty environment, away from the checkout."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from urllib.request import ProxyHandler, build_opener

import pytest
from repositories import copy_project, git

pytestmark = pytest.mark.slow
TASK = "safety_interlock_analytic"


class Install:
    def __init__(self, folder, requirement):
        self.folder = folder
        self.environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        self.run(sys.executable, "-m", "venv", "--without-pip", "venv")
        pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
        self.run(*pip, "install", "--quiet", "--no-compile", requirement)
        (self.packages,) = folder.glob("venv/lib/*/site-packages")

    def run(self, *command, status=0):
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def observerbench(self, *arguments, status=0):
        return self.run("venv/bin/observerbench", *arguments, status=status)

    def files(self):
        home = self.packages / "observerbench"
        found = [path for path in home.rglob("*.*") if "__pycache__" not in path.parts]
        return {path.relative_to(home): path.read_bytes() for path in found if path.is_file()}


@pytest.fixture(scope="module")
def source(root, tmp_path_factory):
    return copy_project(root, tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", source]
    subprocess.run(command, cwd=folder, check=True)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return Install(tmp_path_factory.mktemp("from-wheel"), wheel)


def test_the_wheel_holds_every_shipped_file_under_one_name(source, wheel):
    settings = tomllib.loads((source / "pyproject.toml").read_text())
    folders = settings["tool"]["setuptools"]["package-dir"].values()
    shipped = {f"observerbench/{name}" for name in git(source, "ls-files", *folders).splitlines()}
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == shipped


def test_a_task_is_made_and_scored_without_torch(installed):
    assert not list(installed.packages.glob("torch*"))
    installed.observerbench("run", TASK, "--quick", "--outdir", "task")
    rows = json.loads((installed.folder / "task/results.json").read_text())["boards"][0]["rows"]
    row = next(row for row in rows if not row["reference"])
    predictions = f"task/entries/{row['observer']}/predictions.csv"
    result = json.loads(installed.observerbench("score", "task", predictions, "--json"))
    assert result["decision"]["loss"] == pytest.approx(row["decision"]["loss"], rel=1e-9)


def test_monitors_are_compared(installed):
    (installed.folder / "m.csv").write_text("id,unsafe,a,b\n1,1,9,1\n2,0,5,2\n3,0,1,3\n4,0,2,4\n")
    result = json.loads(installed.observerbench("compare", "m.csv", "--budget", "1", "--json"))
    assert [result["observers"][name]["decision"]["missed_harm"] for name in "ab"] == [0, 1]


def test_a_pack_is_sealed(installed):
    (installed.folder / "key").write_text("0123456789abcdef" * 4)
    installed.observerbench("seal", "--key-file", "key", "--outdir", "pack", "--targets", "t.json")
    assert (installed.folder / "pack/safety_task.json").is_file()


def test_the_site_is_built_and_served(installed):
    installed.observerbench("build")
    command = ["venv/bin/observerbench", "serve", "--port", "0"]
    with subprocess.Popen(
        command, cwd=installed.folder, env=installed.environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            for page in ("", "walkthrough/", f"leaderboards/{TASK}/", "docs/"):
                with build_opener(ProxyHandler({})).open(url + page, timeout=10) as response:
                    assert (
                        response.read()
                        == (installed.folder / "_site" / page / "index.html").read_bytes()
                    )
        finally:
            server.terminate()


def test_a_command_that_needs_the_measure_extra_says_how_to_get_it(installed):
    message = installed.observerbench("run", "ioi_gpt2", "--outdir", "ioi", status=2)
    assert 'pip install ".[measure]"' in message
    assert not (installed.folder / "ioi").exists()


def test_a_git_url_installs_the_same_program(source, installed, tmp_path):
    from_git = Install(tmp_path, f"git+{source.as_uri()}")
    assert from_git.files() == installed.files()
    assert {path.name for path in from_git.packages.glob("*.dist-info")} == {
        path.name for path in installed.packages.glob("*.dist-info")
    }
    assert TASK in from_git.observerbench("list-tasks")
