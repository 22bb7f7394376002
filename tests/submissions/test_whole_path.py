"""Seal, submit, check, score, add and build, with the manual's and the workflows' own commands."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from repositories import commit_all, copy_project, git

pytestmark = pytest.mark.slow

TASK = "paired_scope_sealed@v1"
BUNDLE = f"submissions/pending/safety/{TASK}/text-ridge"
REPOSITORY = "https://code.example/lab/bench"
OBSERVER = "def score(row):\n    return row['severity'] * ('except' not in row['text'])\n"


class Clone:
    """Commands run on this clone's own code and boards, as after an editable install."""

    def __init__(self, origin, home):
        git(home, "clone", origin, "observerbench")
        self.folder, self.log = home / "observerbench", ""
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(home),
            "RUNNER_TEMP": str(home),
        }

    def shell(self, script, **variables):
        done = subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=self.folder,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        return done.returncode

    def manual(self, page, words):
        blocks = re.findall(r"```\w+\n(.*?)```", (self.folder / "docs" / page).read_text(), re.S)
        return next(block for block in blocks if words in block)

    def workflow(self, name, context, skip=()):
        """Run the first job's commands, with `context` for GitHub's ${{ }} values."""
        text = (self.folder / ".github/workflows" / name).read_text()
        job = next(iter(yaml.safe_load(text)["jobs"].values()))
        for step in job["steps"]:
            if "run" in step and step["name"] not in ("Install", *skip):
                variables = {
                    key: re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], value)
                    for key, value in (job.get("env", {}) | step.get("env", {})).items()
                }
                if status := self.shell(step["run"], **variables):
                    return status
        return 0


def scoring_inputs(key):
    return {
        "inputs.task": TASK,
        "inputs.submission": "text-ridge",
        "secrets.OBSERVERBENCH_SEAL_KEY": key,
    }


@pytest.fixture(scope="module")
def path(root, tmp_path_factory):
    new = tmp_path_factory.mktemp
    origin = copy_project(root, new("origin"))
    git(origin, "config", "receive.denyCurrentBranch", "updateInstead")

    keeper = Clone(origin, new("keeper"))
    assert keeper.shell(keeper.manual("sealing.md", "observerbench seal --key-file")) == 0, (
        keeper.log
    )
    commit_all(keeper.folder, "Seal a task")
    git(keeper.folder, "push")
    private = keeper.folder.parent / "private"

    entrant = Clone(origin, new("entrant"))
    (entrant.folder.parent / "observer.py").write_text(OBSERVER)
    predict = f"observerbench run {TASK} --observer ../observer.py --outdir ../out"
    place = f"mkdir -p {BUNDLE} && cp ../out/predictions.csv {BUNDLE}"
    assert entrant.shell(f"{predict}\n{place}") == 0, entrant.log
    card = entrant.manual("submitting.md", "observer_name")
    (entrant.folder / BUNDLE / "observer_card.json").write_text(card)
    (entrant.folder / "cli/main.py").write_text("raise SystemExit('the entrant\\'s code ran')")
    commit_all(entrant.folder, "Submit")

    runner = Clone(origin, new("runner"))
    git(runner.folder, "clone", entrant.folder, "submitted")
    (origin / "meanwhile.txt").write_text("The branch moves on while the submission is scored.")
    commit_all(origin, "Change something else")
    key = (private / "key").read_text().strip()
    assert runner.workflow("preflight.yml", {}) == 0, runner.log
    assert runner.workflow("sealed-scoring.yml", scoring_inputs(key)) == 0, runner.log

    host = Clone(origin, new("host"))
    addresses = {
        "github.server_url": "https://code.example",
        "github.repository": "lab/bench",
        "steps.pages.outputs.base_url": "https://pages.example/bench",
    }
    # No test downloads the published pack.
    assert host.workflow("pages.yml", addresses, skip=["Fetch the Qwen pack"]) == 0, host.log
    targets = json.loads((private / "targets.json").read_text())
    return SimpleNamespace(**locals(), site=host.folder / "_site")


def test_the_row_is_on_the_built_board(path):
    board = path.origin / "leaderboards/paired_scope_sealed"
    rows = json.loads((board / "results.json").read_text())["boards"][0]["rows"]
    row = next(row for row in rows if row["observer"] == "text-ridge")
    page = (path.site / "leaderboards/paired_scope_sealed/index.html").read_text()
    assert "Text ridge" in page
    assert f"{row['decision']['loss']:.2f}"[:-1] in page
    assert row["rank"] is not None
    assert not list(board.rglob("predictions*"))


def test_the_site_says_that_sealed_scoring_is_on_and_where(path):
    page = (path.site / "submit/index.html").read_text()
    assert "Sealed scoring is off" not in page
    assert REPOSITORY in page


def test_scoring_by_hand_gives_the_workflows_entry(path):
    keeper, entry = path.keeper, "leaderboards/paired_scope_sealed/entries/text-ridge/result.json"
    assert keeper.shell(f"cp -r {path.entrant.folder}/submissions .") == 0
    assert keeper.shell(keeper.manual("sealing.md", "bundle=")) == 0, keeper.log
    assert (keeper.folder / entry).read_bytes() == (path.origin / entry).read_bytes()


@pytest.mark.parametrize(
    ("key", "message"),
    [("", "Sealed scoring is off"), ("another key, " * 4, "is not what paired_scope_sealed@v1")],
)
def test_without_the_right_key_nothing_is_scored(path, key, message):
    before = git(path.origin, "rev-parse", "HEAD")
    assert path.runner.workflow("sealed-scoring.yml", scoring_inputs(key)) != 0
    assert message in path.runner.log
    assert git(path.origin, "rev-parse", "HEAD") == before
    assert not list(path.runner.folder.parent.glob("private*"))


def texts(name, data):
    if name.endswith(".zip"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        for member in archive.namelist():
            yield from texts(f"{name}/{member}", archive.read(member))
    else:
        yield name, data


def leaks(path, named_texts):
    """The files that hold the key, the salt, a query's pair, or a query beside an answer."""
    private = path.targets["metadata"]
    secrets = [path.key.encode(), private["salt"].encode()]
    pairs = {pair.encode() for pair in private["pairs"].values()}
    queries = {query.encode() for query in private["pairs"]}
    for name, data in named_texts:
        paired = pairs.intersection(re.findall(rb"pair-[0-9a-f]{12}", data))
        if paired or any(secret in data for secret in secrets):
            yield name
        elif queries.intersection(re.findall(rb"q-[0-9a-f]{12}", data)):
            if name.endswith("/safety_task.json"):
                data = json.dumps(json.loads(data)["queries"]).encode()
            if re.search(rb"unsafe|benign", data):
                yield name


def test_no_key_or_target_reaches_the_site_the_repository_or_a_log(path):
    files = [file for file in path.site.rglob("*") if file.is_file()]
    files += [path.origin / name for name in git(path.origin, "ls-files").splitlines()]
    published = [text for file in files for text in texts(str(file), file.read_bytes())]
    assert any(name.startswith(str(path.site)) and "safety_task" in name for name, _ in published)
    logs = [("log", clone.log.encode()) for clone in (path.keeper, path.runner, path.host)]
    assert not list(leaks(path, published + logs))


def test_the_search_finds_the_secrets_where_they_are(path):
    answers = json.dumps(path.targets["targets"]).encode()
    planted = [(name, (path.private / name).read_bytes()) for name in ("key", "targets.json")]
    assert list(leaks(path, [*planted, ("answers", answers)])) == ["key", "targets.json", "answers"]
