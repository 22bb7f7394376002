import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from command_line import command

from observerbench.scoring.core.uncertainty import SEED
from observerbench.scoring.errors import InputError
from observerbench.scoring.storage.codec import disagreements
from observerbench.scoring.storage.files import json_bytes
from observerbench.scoring.tasks.board import rank_rows, results_of
from observerbench.scoring.tasks.catalogue import load_task
from observerbench.scoring.tasks.predictions import risks_csv
from observerbench.scoring.tasks.safety.data import query_ids
from observerbench.scoring.tasks.safety.kind import score_rows
from observerbench.scoring.tasks.submissions import adding
from observerbench.scoring.tasks.submissions.sealed import open_targets


def noisy(sealed, noise, seed=0):
    rng = random.Random(seed)
    return {query: harm + rng.gauss(0, noise) for query, harm in sealed.harm.items()}


def scored(sealed, outdir, card, noise=3, seed=0, resamples=1000):
    inputs = sealed.key.parent
    (inputs / "p.csv").write_bytes(risks_csv(noisy(sealed, noise, seed)))
    (inputs / "card.json").write_bytes(json_bytes(card))
    options = ["--targets", sealed.targets, "--resamples", resamples, "--outdir", outdir]
    options += ["--card", inputs / "card.json"] * bool(card)
    command("score", sealed.task.folder, inputs / "p.csv", *options)
    return outdir


def add(board, folder):
    return adding.add_entry(load_task(board.folder), folder).to_json()


def rows(board):
    return {
        row.observer: row.to_json() for row in results_of(load_task(board.folder)).boards[0].rows
    }


def contents(board):
    return {path: path.is_file() and path.read_bytes() for path in board.folder.rglob("*")}


@pytest.fixture(scope="module")
def first(sealed, card, tmp_path_factory):
    return scored(sealed, tmp_path_factory.mktemp("first"), card())


@pytest.fixture
def result(first, tmp_path):
    return shutil.copytree(first, tmp_path / "result")


@pytest.mark.slow
def test_entries_added_apart_rank_as_if_scored_together(sealed, board, card, tmp_path):
    entrants = {"sharp": (0.1, 0), "fair": (4, 1), "twin": (4, 2)}
    for name, noise in entrants.items():
        add(board, scored(sealed, tmp_path / name, card(name), *noise))
    opened = open_targets(board, sealed.targets)
    assert opened.seed != SEED
    ids = query_ids(board)
    predictions = {n: list(map(noisy(sealed, *how).get, ids)) for n, how in entrants.items()}
    together = score_rows(opened, predictions, 1000)
    found = rows(board)
    for ranked in rank_rows(together, {name: card(name) for name in entrants}):
        row = ranked.to_json()
        stored = found[row["observer"]]
        assert stored["decision"]["loss"] == row["decision"]["loss"]
        for other, difference in row["minus"].items():
            assert stored["minus"][other]["loss"] == pytest.approx(difference["loss"], abs=2e-6)
    assert [found[name]["rank"] for name in entrants] == [[1, 1], [2, 3], [2, 3]]
    assert found["(oracle)"]["rank"] is None
    on_disk = json.loads((board.folder / "results.json").read_text())
    assert not list(disagreements(on_disk, results_of(load_task(board.folder)).to_json(), 1e-9))


def test_another_access_level_is_ranked_apart(sealed, board, card, tmp_path):
    row = add(board, scored(sealed, tmp_path / "probe", card("probe", access="internals"), 1000))
    assert row["rank"] == [1, 1]


def test_an_entry_is_never_replaced_but_a_new_version_joins_it(
    sealed, board, card, result, tmp_path
):
    add(board, result)
    before = contents(board)
    with pytest.raises(InputError, match="never replaced"):
        add(board, scored(sealed, tmp_path / "again", card("Monitor"), 0.1))
    assert contents(board) == before
    add(board, scored(sealed, tmp_path / "next", card(observer_version="2"), 0.1))
    assert {"monitor", "monitor-2"} <= rows(board).keys()


def test_of_two_who_add_at_once_one_succeeds(board, result):
    tasks = [load_task(board.folder) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        attempts = [pool.submit(adding.add_entry, task, result) for task in tasks]
    assert {type(attempt.exception()) for attempt in attempts} == {InputError, type(None)}
    assert sorted(path.name for path in (board.folder / "entries").iterdir()) == [
        *("constant", "monitor", "severity")
    ]


def test_a_failed_write_leaves_the_board_as_it_was(board, result, monkeypatch):
    def full_disk(folder):
        raise InputError("No space left on device.")

    before = contents(board)
    monkeypatch.setattr(adding, "write_results", full_disk)
    with pytest.raises(InputError, match="No space"):
        add(board, result)
    assert contents(board) == before


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("result", lambda r: r.update(practice=True), "Practice scores never"),
        ("result", lambda r: r.update(task="trial@v2"), "not on trial@v1"),
        ("result", lambda r: r.update(commitment="0" * 64), "other targets"),
        ("result", lambda r: r.update(schema_version="observerbench.result.v2"), "newer"),
        ("result", lambda r: r.pop("hashes"), "lacks 'hashes'"),
        ("result", lambda r: r["decision"].update(loss=0.01), "below the oracle"),
        ("result", lambda r: r["decision"].update(loss=float("nan")), "loss must be finite"),
        ("result", lambda r: r["decision"].update(regret=0), "regret is 0"),
        ("result", lambda r: r["decision"].update(cases=[1, 0]), "cases"),
        ("result", lambda r: r.update(targets=[1, 0]), "targets"),
        ("result", lambda r: r["prediction"].update(auroc=1.5), "between 0 and 1"),
        ("observer_card", lambda c: c.update(observer_name="other"), "not the one that was scored"),
        ("draws", lambda d: d["loss"].sort(), "not the one that was scored"),
    ],
)
def test_an_edited_result_is_refused(board, result, name, edit, cause):
    before, path = contents(board), result / f"{name}.json"
    stored = json.loads(path.read_text())
    edit(stored)
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match=cause):
        add(board, result)
    assert contents(board) == before


def test_a_result_that_cannot_be_ranked_is_refused(sealed, board, card, tmp_path):
    with pytest.raises(InputError, match=r"(?s)--resamples 1000.*--card"):
        add(board, scored(sealed, tmp_path / "bare", None, resamples=0))
    with pytest.raises(InputError, match="source link"):
        add(board, scored(sealed, tmp_path / "unlinked", card(implementation="x")))


def test_draws_that_would_not_pair_with_the_boards_are_refused(sealed, card, tmp_path, monkeypatch):
    shifted = replace(open_targets(sealed.task, sealed.targets), seed=1)
    monkeypatch.setattr(
        "observerbench.scoring.tasks.submissions.sealed.open_targets", lambda *_: shifted
    )
    with pytest.raises(InputError, match="could not be ranked with the others"):
        scored(sealed, tmp_path / "result", card())


def test_scoring_cannot_write_over_an_entry(sealed, card):
    with pytest.raises(InputError, match="inside the board"):
        scored(sealed, sealed.task.folder / "entries/constant", card())


def test_a_name_cannot_choose_its_folder(sealed, board, card, tmp_path):
    row = add(board, scored(sealed, tmp_path / "odd", card("../../<b>Up</b>")))
    assert (row["observer"], row["title"]) == ("b-up-b", "../../<b>Up</b>")


def test_a_damaged_entry_is_named(board):
    (board.folder / "entries/severity/draws.json").write_bytes(json_bytes({}))
    with pytest.raises(InputError, match=r"(?s)entries/severity.*draws\.json"):
        rows(board)


def test_the_demonstration_pack_takes_no_entries(result):
    with pytest.raises(InputError, match="takes no entries"):
        adding.add_entry(load_task("paired_scope_demo"), result)
