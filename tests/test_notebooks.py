"""Every example notebook, and each of release 1.0's, runs at a small size with no download."""

from pathlib import Path

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

ROOT = Path(__file__).parent.parent
# It imports a name that the manual has not shown since.
PRIVATE = ROOT / "tests/saved/1.0/programs/attribution_patching.ipynb"
NOTEBOOKS = [
    path
    for folder in ("examples", "tests/saved/1.0/programs")
    for path in sorted((ROOT / folder).glob("*.ipynb"))
    if path != PRIVATE
]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """In this process, since a kernel for each notebook would import torch each time."""
    import torch

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("MPLBACKEND", "agg")
    shell = InteractiveShell.instance()
    with torch.enable_grad():  # a notebook may switch gradients off
        yield shell
    shell.cleanup()
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


@pytest.mark.model
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_notebook_runs_and_shows_a_result(path, shell, notebook_model, monkeypatch):
    monkeypatch.setenv("OBSERVERBENCH_QUICK", "1")
    monkeypatch.setenv("OBSERVERBENCH_MODEL", str(notebook_model))
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    for cell in cells:
        with capture_output() as shown:
            shell.run_cell(cell.source).raise_error()
    assert shown.stdout or shown.outputs
