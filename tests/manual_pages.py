"""The fenced blocks of a page of the manual, and running them as a reader would.

`sh` and `python` blocks run in order, in one folder. A `text` block straight after one is what it
prints, where `...` stands for what is left out. On the line before a block,
`<!-- saved as NAME -->` writes it to a file instead, and `<!-- not run: why -->` skips it.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from command_line import command

FENCE = re.compile(
    r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<source>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.S | re.M,
)
# These install or download, or are what runs the tests.
NOT_RUN = re.compile(r"(#|pip |make |nox |git |observerbench fetch |python benchmarks/)")
NEEDS_A_SHELL = re.compile(r"[|<>*$;&]")


@dataclass(frozen=True)
class Block:
    note: str
    language: str
    source: str
    shown: str

    @property
    def runs(self):
        return self.language in ("sh", "python") and not self.note.startswith(("not run", "saved"))


def blocks_of(page):
    return [Block(**found.groupdict("")) for found in FENCE.finditer(page.read_text("utf-8"))]


def run_blocks(blocks):
    """Run them in the working folder, and yield each that ran with what it printed."""
    names = {"__name__": "__main__"}
    for block in blocks:
        if block.note.startswith("saved as "):
            Path(block.note.removeprefix("saved as ")).write_text(block.source, "utf-8")
        elif block.runs and block.language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(block.source, names)
            yield block, printed.getvalue()
        elif block.runs:
            lines = block.source.replace("\\\n", "").splitlines()
            yield block, "".join(_run(line) for line in lines if not NOT_RUN.match(line))


def _run(line):
    words = shlex.split(line, comments=True)
    if words[:1] == ["observerbench"] and not NEEDS_A_SHELL.search(line):
        return command(*words[1:]).output
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", line], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stderr + done.stdout


def is_excerpt(shown, printed):
    """A page may wrap a long line, so all white space counts alike."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.search(pattern, " ".join(printed.split())) is not None
