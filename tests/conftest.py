import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "built_site" in item.fixturenames:
            item.add_marker("slow")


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
    """The whole site, built once for all workers, with the original's Qwen pack if at hand."""
    if prebuilt := os.environ.get("OBSERVERBENCH_SITE"):
        return Path(prebuilt)
    from observerbench.builder.build import build_site

    reference = os.environ.get("OBSERVERBENCH_REFERENCE")
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "site"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            build_site(folder, [Path(reference) / "qwen_copy_v2_b040"] if reference else [])
    return folder


@pytest.fixture(scope="session")
def notebook_model(tmp_path_factory):
    """A Llama with as many layers and heads as GPT-2, so that an example can name real ones."""
    from tiny_models import save_tiny_model

    from observerbench.measurements.effects.ioi_prompts import NAMES, SCENES

    others = "yes no Yes No Kate Paul Adam Lucy Anna Mark"
    words = " ".join([*NAMES, *SCENES.values(), others]).split()
    shape = {"num_hidden_layers": 12, "num_attention_heads": 12, "hidden_size": 48}
    folder = tmp_path_factory.mktemp("notebooks") / "tiny-llama"
    return save_tiny_model(folder, "llama", words, **shape)
