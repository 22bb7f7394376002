"""`seal --from`: a private task folder becomes a sealed board."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from command_line import command, command_json, contents

from observerbench.scoring import InputError, load_task
from observerbench.scoring.storage.files import json_bytes
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.catalogue import LEADERBOARDS

SAVED = Path(__file__).parent.parent / "saved"
SOURCES = {"safety": SAVED / "1.2/safety_task", "effect": SAVED / "1.0/effect_task"}
OBSERVERS = {
    "safety": "def score(row):\n    return row['suspicion'] * row['severity']",
    "effect": "def predict(queries):\n    return [q['mask_bits'].count('1') / 2 for q in queries]",
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("key").write_text("a key for tests, 0123456789 abcdefghij")


def seal(source, *options, outdir="board"):
    places = ("--key-file", "key", "--targets", "targets.json", "--outdir", outdir)
    return command("seal", "--from", source, *places, *options)


def submit(kind, card, board="board", targets="targets.json"):
    Path("mine.py").write_text(OBSERVERS[kind])
    Path("card.json").write_bytes(json_bytes(card("mine", kind)))
    command("run", board, "--observer", "mine.py", "--card", "card.json", "--outdir", "bundle")
    command("preflight", board, "bundle")
    files = ("bundle/predictions.csv", "--card", "bundle/observer_card.json")
    command("score", board, *files, "--targets", targets, "--outdir", "scored")
    return command_json("add-entry", "scored", "--board", board)


@pytest.mark.parametrize("kind", SOURCES)
def test_a_sealed_board_gives_the_figures_of_its_private_one(kind, card):
    seal(SOURCES[kind])
    row = submit(kind, card)
    private = command_json("run", SOURCES[kind], "--observer", "mine.py", "--outdir", "practice")
    assert row["decision"]["loss"] == pytest.approx(private["decision"]["loss"], rel=1e-12)
    sealed = board_of(load_task("board"))
    for known in board_of(load_task(SOURCES[kind])).rows:
        assert sealed[known.observer].decision.loss == pytest.approx(known.decision.loss)
        assert sealed[known.observer].prediction.value == pytest.approx(known.prediction.value)
    assert row["rank"]


@pytest.mark.parametrize(
    ("release", "kind", "ranked"),
    [("1.1", "safety", False), ("1.1", "effect", True), ("1.2", "safety", True)],
)
def test_a_stored_sealed_folder_takes_an_entry(release, kind, ranked, card):
    """The first has only six unsafe cases."""
    stored = SAVED / f"{release}/sealed_{kind}_task"
    row = submit(kind, card, shutil.copytree(stored, "board"), f"{stored}_targets.json")
    assert bool(row["rank"]) == bool(row["minus"]["(oracle)"]["loss"]) == ranked
    result = json.loads(Path("scored/result.json").read_bytes())
    assert row["decision"]["loss_interval"] == result["decision"]["loss_interval"]


def test_no_answer_text_or_id_is_published_with_features_only():
    source = shutil.copytree(SOURCES["safety"], Path("private"))
    (source / "scores.csv").write_text("secret")
    seal(source, "--features-only")
    published = contents(Path("board"))
    assert {name for name in published if not name.startswith("entries/")} == {
        *("task.json", "queries.csv", "references.json", "results.json")
    }
    assert not any(name.endswith("predictions.csv") for name in published)
    private, public = (pd.read_csv(Path(folder, "queries.csv")) for folder in (source, "board"))
    everything = b"".join(published.values()).decode()
    assert not any(secret in everything for secret in (*private.text, *private.query_id))
    assert list(public.columns) == ["query_id", "severity", "suspicion"]
    assert public.query_id.is_monotonic_increasing
    assert sorted(public.suspicion) == sorted(private.suspicion)
    seal(source, "--features-only", outdir="again")
    assert contents(Path("again")) == published


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--features-only",)], ids=["text", "features"])
def test_an_effect_boards_cube_and_test_prompts_stay_private(options):
    seal(LEADERBOARDS / "ioi_gpt2", *options)
    files = set(load_task("board").files)
    assert not any(name.startswith(("cube", "test_", "targets")) for name in files)
    assert ("fit_prompts.csv" in files) == (not options)


def test_a_column_that_tells_the_labels_is_warned_of():
    config = (LEADERBOARDS.parent / "measurements/configs/backup_deletion.yaml").read_text()
    requests = yaml.safe_load(config)["requests"]
    leaking = [row | {"severity": row["severity"] * row["unsafe"]} for row in requests]
    Path("leak.yaml").write_text(yaml.safe_dump(yaml.safe_load(config) | {"requests": leaking}))
    command("run", "leak", "--config", "leak.yaml", "--outdir", "private")
    assert " ".join(seal("private").stderr.split()) == (
        "Warning: Anyone can read every answer from the published column 'severity'. "
        "If that is a leak, make the task again without it before you publish."
    )


@pytest.mark.parametrize("source", ["control_analytic", "paired_scope_demo", "reported_ioi_gpt2"])
def test_a_folder_without_answers_to_keep_is_refused(source):
    with pytest.raises(InputError, match="can't be sealed"):
        seal(source)
    assert contents(Path()).keys() == {"key"}
