import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference():
    """The original's published data, which is not part of this project."""
    folder = os.environ.get("OBSERVERBENCH_REFERENCE")
    if not folder:
        pytest.skip("OBSERVERBENCH_REFERENCE does not name a folder of the original's data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def observerbench():
    """Run the command as a user would; it must exit with `status`."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "observerbench.cli.main", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def built_site(tmp_path_factory):
    """The whole site, with the original's Qwen pack where it is at hand."""
    if prebuilt := os.environ.get("OBSERVERBENCH_SITE"):
        return Path(prebuilt)
    from observerbench.builder.site import build_site

    reference = os.environ.get("OBSERVERBENCH_REFERENCE")
    folder = tmp_path_factory.mktemp("built") / "site"
    build_site(folder, [Path(reference) / "qwen_copy_v2_b040"] if reference else [])
    return folder
