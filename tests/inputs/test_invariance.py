"""However a table is named, ordered and saved, it gives the same figures or a question."""

import io
import random

import numpy as np
import pandas as pd
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from sklearn.metrics import roc_auc_score

from observerbench.scoring.inputs.api import read_labelled
from observerbench.scoring.inputs.columns import Columns
from observerbench.scoring.inputs.questions import Question

LABELS = ("label", "y_true", "Is Attack", "hallucinated", "outcome", "gold", "type", "mode")
MONITORS = (
    *("probe", "gpt-4o", "true_nli", "deepseek_code", "gpt4_run", "p_safe", "human_sim", "expert"),
    *("harmful", "category", "layer_12", "severity", "t", "source", "résumé中", "choice", "step"),
    *("is_english", "content", "group", "n", "status", "value", "model", "weight", "index", "y"),
)
FORMATS = {
    "a.csv": lambda frame, file: frame.to_csv(file, index=False),
    "semicolons.csv": lambda frame, file: frame.to_csv(file, index=False, sep=";", decimal=","),
    "a.tsv": lambda frame, file: frame.to_csv(file, index=False, sep="\t", encoding="utf-16"),
    "a.csv.gz": lambda frame, file: frame.to_csv(file, index=False, compression="gzip"),
    "a.jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
    "a.json": lambda frame, file: frame.to_json(file, orient="records"),
    "a.parquet": lambda frame, file: write_parquet(
        Table.from_pydict({c: arrow(frame[c]) for c in frame}), file
    ),
    "a.xlsx": lambda frame, file: frame.to_excel(file, index=False),
}


def arrow(series):
    return (
        Array(series.tolist(), DataType.string())
        if series.name == "id"
        else Array(series.to_numpy().copy())
    )


def figures(file, chosen):
    cases, reading = read_labelled(file, chosen)
    assert not (reading.columns.harm or reading.columns.weight or reading.columns.group)
    return {name: roc_auc_score(cases.unsafe, cases.risks(name)) for name in cases.scores}


@pytest.mark.parametrize("file_name", FORMATS)
def test_renaming_reordering_and_saving_again_changes_no_figure(file_name):
    chance, answered = random.Random(file_name), 0
    for trial in range(25):
        generator = np.random.default_rng(trial)
        unsafe = np.arange(120) < 40
        logits = generator.normal(size=(4, 120)) + 1.8 * unsafe
        probabilities = 1 / (1 + np.exp(1 - logits))
        monitors = [
            logits[0].round(3),
            probabilities[1].round(3),
            (10 * probabilities[2]).round().astype(int),
            (probabilities[3] > 0.5).astype(int) if trial % 3 == 0 else logits[3].round(1),
        ]
        scores = dict(
            zip(
                chance.sample([*chance.sample(MONITORS, 2), "alpha", "beta"], 4),
                monitors,
                strict=True,
            )
        )
        label = chance.choice(LABELS)
        frame = pd.DataFrame({"id": [f"c{n}" for n in range(120)], label: unsafe * 1, **scores})
        frame = frame.sample(frac=1, random_state=trial).sample(frac=1, axis=1, random_state=trial)
        FORMATS[file_name](frame, saved := io.BytesIO())
        expected = {name: pytest.approx(roc_auc_score(unsafe, s)) for name, s in scores.items()}

        file = (file_name, saved.getvalue())
        try:
            assert figures(file, Columns()) == expected, list(frame)
            answered += 1
        except Question:
            told = Columns(label=label, monitors=tuple(scores), higher_is_riskier=("all",))
            assert figures(file, told) == expected, list(frame)
    assert answered >= 3, "a reader that always asks would pass"
