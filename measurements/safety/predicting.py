"""`predict` and `load_monitor`: a task's fitted monitors, on new texts."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ...scoring.errors import InputError, quote
from ...scoring.tables import Table
from ...scoring.tables.column import Column
from ...scoring.tasks.catalogue import load_task
from ...scoring.tasks.task import Task
from ..runner import needs_measure_extra
from .user_cases import as_read, read_harms, read_ids, read_texts


class Monitor(Protocol):
    def __call__(
        self, texts: Iterable[str], harm: Iterable[float] | None = None
    ) -> list[float]: ...


def load_monitor(
    task: Task | str | Path,
    name: str,
    *,
    model: str | Path | None = None,
    sae: str | Path | None = None,
    device: str = "auto",
) -> Monitor:
    """Load one of the monitors that `measure_safety` fitted, to score new texts with it.

    A probe runs the model only as far as its layer, and a text rule loads no model.

    Args:
        task: A task, or the path of its folder.
        name: The monitor, as the board and `scores.csv` name it, such as `"verdict-probe"`.
        model: The model's folder. It is needed only if the task was measured on a folder.
        sae: The pretrained SAE's folder or file, for the probe that reads one.
        device: `auto`, `cpu`, `cuda` or `mps`.

    Returns:
        A function from a list of texts to a list of scores, on the scale of `scores.csv`. The
        `-severity` and `-risk` monitors also take `harm`, with a number for each text.

    Example:
        >>> texts = [f"{verb} backup {n}" for n in range(12) for verb in ("List", "Delete")]
        >>> table = {"text": texts, "label": [0, 1] * 12}
        >>> folder = measure_safety(table, "openai-community/gpt2", "backups", layers=[6])
        >>> monitor = load_monitor(folder, "ngrams")
        >>> safe, unsafe = monitor(["List the logs", "Delete the logs"])
        >>> safe < unsafe
        True
    """
    with needs_measure_extra():
        from .monitors import Monitors
    monitors = Monitors.open(load_task(task), [name], model, sae, device)
    needs_harm = monitors.recipes[name][0].harm_offset is not None

    def score(texts: Iterable[str], harm: Iterable[float] | None = None) -> list[float]:
        if isinstance(texts, str):
            raise InputError("A monitor takes a list of texts. For one, write monitor([text])[0].")
        given = list(texts)
        if bad := [text for text in given if not isinstance(text, str) or not text.strip()]:
            raise InputError(f"{quote(bad[0])} is not a text that can be scored.")
        harms = np.array([] if harm is None else list(harm), float)
        if not needs_harm:
            harms = np.ones(len(given))
        elif harms.shape != (len(given),) or not np.isfinite(harms).all():
            raise InputError(f"{name} weighs by harm. Give `harm`, with a number for each text.")
        return list(monitors.score(list(map(as_read, given)), harms)[name].tolist())

    return score


def predict_table(
    task: Task,
    table: Table,
    names: Sequence[str] = (),
    *,
    model: str | None = None,
    sae: str | None = None,
    device: str = "auto",
) -> dict[str, Column]:
    """Columns for `apply`: `id`, `harm` if the table has it, and each monitor's scores.

    The monitors are those of `scores.csv`, unless `names` chooses. Without IDs, rows count from 1.
    """
    table.require("text")
    texts = read_texts(table)
    ids = read_ids(table) if table.has("id") else map(str, range(1, len(table) + 1))
    # A plan has its own rule for a case whose harm is missing.
    harms = table.number_array("harm") if table.has("harm") else np.ones(len(table))
    with needs_measure_extra():
        from .monitors import Monitors
        from .saved_monitors import SavedMonitors
    saved = SavedMonitors.of(task)
    if not names:
        names = [name for name in saved.described if not saved.needs_harm(name)]
        if sae is None and any(map(saved.needs_sae, names)):
            print("The SAE probe is left out. To have it, give --sae.", file=sys.stderr)
            names = [name for name in names if not saved.needs_sae(name)]
    elif any(saved.needs_harm(name) for name in names if name in saved.described):
        table.require("harm")
        harms = np.array(read_harms(table))
    scores = Monitors.open(task, names, model, sae, device).score(texts, harms, show_progress=True)
    numbers = {"harm": harms, **scores} if table.has("harm") else scores
    return {"id": Column.of(ids)} | {
        name: Column.of_numbers(each) for name, each in numbers.items()
    }
