"""Each guide's commands, as its page shows them, in the order that it gives them."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from observerbench.builder.pages import guides
from observerbench.builder.site import Site


@pytest.fixture(scope="module")
def published():
    site = Site([], None, None)
    guides.add_pages(site)
    return site.files


@pytest.mark.parametrize("guide", [guide.slug for guide in guides.GUIDES])
@pytest.mark.slow
def test_a_guides_commands_run(guide, published, root, tmp_path):
    page = published[f"run/{guide}/index.html"].decode()
    blocks = re.findall(r"<pre[^>]*><code[^>]*>(.*?)</code>", page, re.DOTALL)
    (tmp_path / "examples").symlink_to(root / "examples")
    done = subprocess.run(
        ["bash", "-e", "-c", html.unescape("\n".join(blocks))],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.glob("runs/*/result.json"))
