"""Every example notebook runs from top to bottom, at a small size and with no download."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from tiny_models import save_tiny_model

from observerbench.measurements.effects.ioi_prompts import NAMES, SCENES

NOTEBOOKS = sorted((Path(__file__).parent.parent / "examples").glob("*.ipynb"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A Llama with as many layers and heads as GPT-2, so that a notebook can name real ones."""
    words = " ".join([*NAMES, *SCENES.values(), "yes no Yes No"]).split()
    shape = {"num_hidden_layers": 12, "num_attention_heads": 12, "hidden_size": 48}
    folder = tmp_path_factory.mktemp("notebooks") / "tiny-llama"
    return save_tiny_model(folder, "llama", words, **shape)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_shows_a_result(path, model, tmp_path, monkeypatch):
    monkeypatch.setenv("OBSERVERBENCH_QUICK", "1")
    monkeypatch.setenv("OBSERVERBENCH_MODEL", str(model))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert [cell for cell in notebook.cells if cell.cell_type == "code"][-1].outputs
