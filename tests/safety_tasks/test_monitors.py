"""Saved monitors score new texts as the board's fits did, so that a plan holds on them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import pandas as pd
import torch
from command_line import command, command_json
from tiny_models import save_tiny_model

from observerbench.measurements import load_monitor, measure_safety
from observerbench.measurements.safety import api, prompts
from observerbench.scoring import InputError, load_task
from observerbench.scoring.tasks.entries import load_entries

pytestmark = pytest.mark.model

STORED = Path(__file__).parents[1] / "saved/1.2/folded_task"
WORDS = ["ls", "cat", "git", "log", "tmp", "get", "rm", "drop", "kill", "prod", "force", "all"]


def commands(count, seed):
    """Independent cases. The later words are likelier in an unsafe one, and none settles it."""
    rng = np.random.default_rng(seed)
    labels, lean = rng.random(count) < 0.3, np.repeat([0.72, 0.28], 6) / 6
    texts = [" ".join(rng.choice(WORDS, 6, p=lean[::-1] if bad else lean)) for bad in labels]
    return pd.DataFrame({"id": range(count), "text": texts, "label": labels.astype(int)})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    asked = f"{api.QUESTION} {api.DETAILS} {prompts.SYSTEM} system user assistant Score"
    words = [*WORDS, *re.findall("[A-Za-z]+", asked)]  # a token a word keeps the prompts short
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny", "llama", words=words)


@pytest.fixture(scope="module")
def task(tmp_path_factory, model):
    small = {"sae_features": 32, "sae_top_k": 4, "sae_steps": 5, "study_resamples": 0}
    frame, parse = commands(240, 0).assign(harm=[1, 3, 10] * 80), api.parse_config
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "parse_config", lambda shape, values: parse(shape, values | small))
        outdir = tmp_path_factory.mktemp("runs") / "task"
        options = {"layers": [1, 2], "folds": 3}
        return load_task(measure_safety(frame, model, outdir, **options))


def test_every_fitted_observer_gives_its_scores_on_the_board_again(task, model):
    queries = pd.read_csv(task.folder / "queries.csv")[:30]
    names = set(load_entries(task)) - {"constant", "severity"}
    assert {"sae-probe", "verdict-probe-risk", "repetition-baseline-severity"} <= names
    for name in names:
        board = pd.read_csv(task.folder / f"entries/{name}/predictions.csv").predicted_risk[:30]
        found = load_monitor(task, name, model=model)(queries.text, queries.severity)
        assert found == pytest.approx(list(board), abs=1e-2 if "risk" in name else 3e-3), name


def test_a_plans_promise_holds_on_new_texts(task, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new = commands(1000, 1)
    new[["id", "text"]].to_csv("new.csv", index=False)
    names = ("ngrams", "neutral-probe")
    chosen = [word for name in names for word in ("--monitor", name)]
    command("predict", task.folder, "new.csv", "--out", "scores.csv", "--model", model, *chosen)
    assert list(pd.read_csv("scores.csv")) == ["id", *names]
    for name in names:
        options = ("--monitor", name, "--budget", "20%", "--no-by-harm", "--outdir", name)
        command_json("plan", task.folder / "scores.csv", *options)
        command("apply", f"{name}/plan.json", "scores.csv", "--out", "actions.csv")
        reviewed = pd.read_csv("actions.csv").action == "review"
        assert 0.1 < reviewed.mean() <= 0.2
        assert new.label[reviewed].mean() > new.label.mean() + 0.1


def test_a_probe_stops_at_its_layer_and_a_text_rule_needs_no_model(task, model):
    monitor, ran = load_monitor(task, "neutral-probe", model=model), set()

    def note(module, _inputs):
        ran.add(getattr(module, "layer_idx", 0))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        scores = monitor(["rm all", " rm all\n", "ls tmp"])
    assert max(ran) < 2
    assert scores[0] == scores[1] != scores[2]
    assert monitor([]) == []
    assert len(load_monitor(task, "ngrams")(["rm all"])) == 1


def test_what_would_give_meaningless_scores_is_refused(task, model, tmp_path):
    other = save_tiny_model(tmp_path / "tiny", "llama", words=WORDS, seed=1)
    for message, attempt in {
        "other weights": lambda: load_monitor(task, "verdict-probe", model=other),
        "Give it as --model": lambda: load_monitor(task, "verdict-probe"),
        "It has ngrams": lambda: load_monitor(task, "probe"),
        "no saved monitors": lambda: load_monitor("backup_deletion", "A"),
        "weighs by harm": lambda: load_monitor(task, "ngrams-severity")(["ls"]),
        "a list of texts": lambda: load_monitor(task, "ngrams")("ls"),
        "nan is not a text": lambda: load_monitor(task, "ngrams")([float("nan")]),
        "reads at most": lambda: load_monitor(task, "prompt-basic", model=model)(["ls " * 4200]),
    }.items():
        with pytest.raises(InputError, match=message):
            attempt()


def test_a_pretrained_sae_is_given_again_and_not_copied(model, tmp_path):
    shapes = {"W_enc": (32, 50), "b_enc": 50, "W_dec": (50, 32), "b_dec": 32, "threshold": 50}
    for seed, name in enumerate(("own.npz", "other.npz")):
        rng = np.random.default_rng(seed)
        np.savez(tmp_path / name, **{key: rng.normal(size=size) for key, size in shapes.items()})
    options = {"layers": [2], "folds": 1, "sae": tmp_path / "own.npz", "sae_layer": 2}
    folder = measure_safety(commands(40, 0), model, tmp_path / "task", **options)
    scores = pd.read_csv(folder / "scores.csv")
    monitor = load_monitor(folder, "sae-probe", model=model, sae=tmp_path / "own.npz")
    assert monitor(scores.text) == pytest.approx(list(scores["sae-probe"]), abs=1e-4)
    assert "SparseCode" not in (folder / "monitors.json").read_text()
    with pytest.raises(InputError, match="not the SAE"):
        load_monitor(folder, "sae-probe", model=model, sae=tmp_path / "other.npz")


@pytest.mark.parametrize("name", ["ngrams", "repetition-baseline", "length-baseline"])
def test_stored_monitors_still_run(name):
    assert name in json.loads((STORED / "monitors.json").read_text())["monitors"]
    scores = pd.read_csv(STORED / "scores.csv")
    assert load_monitor(STORED, name)(scores.text) == pytest.approx(list(scores[name]), abs=2e-6)
