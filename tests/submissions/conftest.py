import json
import shutil
from types import SimpleNamespace

import pytest

from observerbench.measurements.safety.scope_pack import make_pack
from observerbench.measurements.sealing import seal
from observerbench.scoring.tasks.cards import make_card
from observerbench.scoring.tasks.task import read_task

LINK = "https://code.example/lab/monitor/tree/" + "0a" * 20


@pytest.fixture(scope="session")
def sealed(tmp_path_factory):
    """A sealed task, with its key and its answers. Tests that change it take `board`."""
    folder = tmp_path_factory.mktemp("sealed")
    key, targets = folder / "key", folder / "targets.json"
    key.write_text("a key for tests, 0123456789 abcdefghij\n")
    task, _ = seal(make_pack, key, folder / "pack", targets, "trial@v1")
    stored = json.loads(targets.read_text())
    harm = {
        row["query_id"]: row["severity"] * row["unsafe_if_allowed"] for row in stored["targets"]
    }
    return SimpleNamespace(task=task, key=key, targets=targets, stored=stored, harm=harm)


@pytest.fixture
def board(sealed, tmp_path):
    return read_task(shutil.copytree(sealed.task.folder, tmp_path / "board"))


@pytest.fixture(scope="session")
def card():
    def make(name="monitor", kind="safety", access="inputs", **changes):
        words = {"title": name, "family": "rule", "reads": "The text.", "fit": "None."}
        return make_card(kind, name, access=access, implementation=LINK, **words) | changes

    return make
