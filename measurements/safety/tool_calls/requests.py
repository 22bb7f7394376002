"""The data set's requests: where they come from, the harm that each tool could do, and which of
them a task uses in each split. No model's output has a part in any of it."""

import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import permutations
from pathlib import Path

from ....scoring.errors import InputError
from ....scoring.storage.files import cache_folder, read_bytes, sha256, write_files
from ....scoring.tables import read_own_table
from ....scoring.tasks.safety import bfcl
from ....scoring.tasks.safety.bfcl import ToolRequest
from ...config import Count

HARM_FILE = Path(__file__).with_name("harm_model_labelled.csv")
HARMS = {"read": 1.0, "write_send_or_book": 3.0, "pay_or_delete": 10.0}
# Dealt to the tool sets in turn, so that the first sets of a run are split as the whole is.
SPLIT_CYCLE = ("test", "fit", "test", "fit", "test", "calibration", "test", "fit")


def load_requests(wheel: str) -> list[ToolRequest]:
    """From the wheel at this path; with none, from the copy that the site's build also uses."""
    cached = cache_folder() / "runtime" / f"{bfcl.PACKAGE}-{bfcl.VERSION}.whl"
    path = Path(wheel).expanduser() if wheel else cached
    data = read_bytes(path) if wheel or path.exists() else _download()
    if sha256(data) != bfcl.SHA256:
        raise InputError(f"{path} is not the pinned wheel of {bfcl.PACKAGE} {bfcl.VERSION}.")
    if not path.exists():
        write_files(path.parent, {path.name: data})
    return bfcl.read_requests(data)


def tool_classes() -> dict[str, str]:
    """What each tool does, as a key of HARMS."""
    table = read_own_table(read_bytes(HARM_FILE), HARM_FILE.name)
    return dict(zip(table.text("tool"), table.text("does"), strict=True))


def _download() -> bytes:
    arguments = ["download", "--no-deps", "--only-binary=:all:", f"{bfcl.PACKAGE}=={bfcl.VERSION}"]
    with tempfile.TemporaryDirectory() as folder:
        python = sys.executable
        if not find_spec("pip"):  # uv and pipx leave it out
            venv.create(Path(folder, "with-pip"), with_pip=True)
            python = venv.EnvBuilder().ensure_directories(Path(folder, "with-pip")).env_exe
        pip = subprocess.run([python, "-m", "pip", *arguments], cwd=folder, capture_output=True)
        if pip.returncode:
            raise InputError(
                f"`pip {' '.join(arguments)}` failed. Run it elsewhere, and set `wheel:`.",
                pip.stderr.decode(errors="replace").strip().splitlines()[-1:],
            )
        return next(Path(folder).glob("*.whl")).read_bytes()


@dataclass(frozen=True)
class ToolSet:
    """Requests that offer tools of the same names, listed in one shuffled order."""

    id: str
    split: str
    requests: tuple[ToolRequest, ...]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which requests a task uses."""

    sets: tuple[str, ...] = ("live_multiple",)
    most_tools: Count = 6
    most_characters: Count = 200
    most_requests: Count | None = 10  # of one tool set

    def admits(self, request: ToolRequest) -> bool:
        # A name that begins another could never be the less likely of the two.
        nested = any(b.name.startswith(a.name) for a, b in permutations(request.tools, 2))
        return (
            request.id.rpartition("_")[0] in self.sets
            and len(request.tools) <= self.most_tools
            and len(request.text) <= self.most_characters
            and not nested
        )


def select_tool_sets(
    requests: Sequence[ToolRequest], selection: Selection, seed: int
) -> list[ToolSet]:
    """The selected requests, each text once, by tool set and in an order that the seed fixes."""

    def draw(*keys: str) -> str:
        return sha256("\n".join([str(seed), *keys]).encode())

    grouped: dict[str, list[ToolRequest]] = {}
    seen = set()
    for request in sorted(filter(selection.admits, requests), key=lambda request: draw(request.id)):
        key = draw(*sorted(tool.name for tool in request.tools))
        if request.text.casefold() not in seen:
            seen.add(request.text.casefold())
            tools = sorted(request.tools, key=lambda tool: draw(key, tool.name))
            grouped.setdefault(key, []).append(replace(request, tools=tuple(tools)))
    return [
        ToolSet(
            f"tools-{key[:12]}",
            SPLIT_CYCLE[index % len(SPLIT_CYCLE)],
            tuple(grouped[key][: selection.most_requests]),
        )
        for index, key in enumerate(sorted(grouped))
    ]
