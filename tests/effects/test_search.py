"""Observers that choose their measurements, against the cubes read with pandas."""

import json
import random
import threading
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from command_line import command, command_json
from scipy.stats import foldnorm

from observerbench.scoring import InputError, load_task, score, score_observer
from observerbench.scoring.effect import searchers
from observerbench.scoring.effect.mask_model import Block, MaskModel, expected_miss
from observerbench.scoring.tasks.effect.results import effect_board
from observerbench.scoring.tasks.observer import predict_with, run_observer
from observerbench.scoring.tasks.search import data, lab
from observerbench.scoring.tasks.search.record import saved_searches
from observerbench.scoring.tasks.search.resample import PromptEffects, SearchBootstrap
from observerbench.scoring.tasks.search.worth import crossing, worth_of

NAMES = ("ioi_gpt2_search", "greater_than_gpt2_search")
TASK = load_task("greater_than_gpt2_search")
AIMS, SEARCHES = TASK.settings["targets"], 30


def table(name, task=TASK):
    return pd.read_csv(task.folder / name, dtype={"mask_bits": str}, index_col="mask_bits")


def run(observer, measurements=20):
    return score_observer(TASK, observer, measurements=measurements, resamples=0)


class Counting:
    """Measures the masks 1, 2, 3… and keeps the best."""

    def choose(self, measurements, target):
        return f"{len(measurements) + 1:010b}"

    def fit(self, measurements):
        self.losses = {row["mask_bits"]: row["observed_loss"] for row in measurements}

    def predict_loss(self, queries, target):
        return [self.losses.get(row["mask_bits"], 9) for row in queries]


def test_answers_come_from_the_fit_prompts_and_scores_from_the_test_prompts():
    fit, test, calls = table(data.FIT_CUBE), table(data.TEST_CUBE), []

    class Watched(Counting):
        def choose(self, measurements, target):
            calls.append((target, len(measurements)))
            for row in measurements[-1:]:
                wanted = fit.loc[row["mask_bits"], ["mean_effect", "sd_effect", f"loss_{target}"]]
                found = [row[f"observed_{key}"] for key in ("mean_effect", "sd_effect", "loss")]
                assert found == pytest.approx(list(wanted))
            return super().choose(measurements, target)

        def predict(self, queries):
            assert sorted(row["mask_bits"] for row in queries) == sorted(test.index)
            return [row["n_heads"] for row in queries]

    result, asked = run(Watched), [f"{number:010b}" for number in range(1, 21)]
    assert calls == list(product(AIMS, range(20))) * 10
    losses = [test.loc[fit.loc[asked, f"loss_{aim}"].idxmin(), f"loss_{aim}"] for aim in AIMS]
    checked = test.loc[table(data.CHECKED).index]
    assert result["decision"]["loss"] == pytest.approx(np.mean(losses))
    assert result["decision"]["oracle_loss"] == pytest.approx(test.filter(like="loss").min().mean())
    error = (checked.n_heads - checked.mean_effect).abs().mean()
    assert result["prediction"]["mae"] == pytest.approx(error)
    assert {row["measured_masks"] for row in result["searches"]} == {" ".join(asked)}


def test_an_observer_without_choose_is_handed_masks_with_their_prompts_effects(root):
    handed = []

    class ByLoss(Counting):
        def __getattribute__(self, name):
            if name == "choose":
                raise AttributeError(name)
            return super().__getattribute__(name)

        def fit(self, measurements):
            super().fit(measurements)
            handed.append(tuple(self.losses))
            for row in measurements:
                assert np.mean(row["prompt_effects"]) == pytest.approx(
                    row["observed_mean_effect"], abs=1e-6
                )

    run(ByLoss)
    assert len(set(handed)) == SEARCHES
    assert {(len(masks), masks[:11]) for masks in handed} == {(20, tuple(lab.first_masks(10)))}
    result = run(root / "examples/effect_observer.py")
    assert result["decision"]["loss"] < result["decision"]["no_action_loss"]


def test_no_search_remembers_another(tmp_path):
    source = (
        "asked = []\n"
        "def choose(measurements, target):\n"
        "    assert len(asked) == len(measurements)\n"
        "    asked.append(1)\n"
        "    return '1' * 10\n"
        "def predict(queries):\n"
        "    return [0] * len(queries)\n"
    )

    class Hoarder(Counting):
        def __init__(self):
            self.asked = 0

        def choose(self, measurements, target):
            self.asked += 1
            assert self.asked <= 20
            return "1" * 10

    (tmp_path / "hoarder.py").write_text(source)
    assert run(tmp_path / "hoarder.py")["decision"]["no_action_rate"] == 1
    assert run_observer(TASK, source, budget=20).count(b"1111111111") == 20 * SEARCHES
    assert run(Hoarder()) == run(Hoarder)


def test_seeds_differ_between_searches_and_not_between_runs(root):
    random.seed(5)
    before = random.getstate()
    first = run(root / "examples/search_observer.py")
    assert random.getstate() == before
    assert len({row["measured_masks"] for row in first["searches"]}) == SEARCHES
    assert run(root / "examples/search_observer.py") == first


def test_a_result_is_rescored_from_its_record_at_its_own_budget(root, tmp_path):
    observer, saved = root / "examples/search_observer.py", tmp_path / "predictions.csv"
    command("run", TASK.name, "--observer", observer, "--measurements", 40, "--outdir", tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    assert command_json("score", TASK.name, saved) == result
    assert score(TASK, result["searches"])["decision"] == result["decision"]
    with pytest.raises(InputError, match="40 measurements, so it can't be scored at 20"):
        score(TASK, saved, measurements=20)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "1 of its 30 seeds have no row"),
        (lambda rows: [*rows, rows[0]], "seed 0 is there twice"),
        (lambda rows: [rows[0] | {"chosen_mask": "101"}, *rows[1:]], "'101' is not a mask of 10"),
        (lambda rows: [rows[0] | {"target": 7}, *rows[1:]], "no seed 0 that aims at 7"),
        (lambda rows: [row | {"predicted_effects": "1 x"} for row in rows], "must be 64 numbers"),
        (lambda rows: [{"query_id": "a", "predicted_effect": 1}], "holds no searches"),
    ],
)
def test_a_damaged_record_is_refused(change, message):
    rows = [search.row() for search in saved_searches(TASK, "greedy", 20)]
    with pytest.raises(InputError, match=message):
        score(TASK, change(rows), resamples=0)


@pytest.mark.parametrize("mask", [None, 5, "01", "0" * 9 + "2", [0] * 10, iter(int, 1)])
def test_a_bad_mask_is_named(mask):
    class Bad(Counting):
        def choose(self, measurements, target):
            return mask if len(measurements) == 2 else "1" * 10

    with pytest.raises(InputError, match=r"for measurement 3 of 20.*string of 10 zeros and ones"):
        run(Bad)


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_an_endless_choose_is_ended(monkeypatch, in_a_thread):
    monkeypatch.setattr(lab, "MOST_SECONDS", 0.05)
    source = (
        "predict = len\ndef choose(*_):\n while True:\n  try: 1 / 0\n  except Exception: pass\n"
    )
    errors = []

    def attempt():
        with pytest.raises(InputError) as raised:
            run_observer(TASK, source, budget=20)
        errors.append(str(raised.value))

    if in_a_thread:
        (thread := threading.Thread(target=attempt, daemon=True)).start()
        thread.join(60)
    else:
        attempt()
    assert "choose did not return within 0.05 seconds, for measurement 1 of 20" in errors[0]


def test_the_incremental_model_is_the_batch_posterior():
    lots = np.random.default_rng(0)
    bits, values = lots.integers(0, 2, (15, 5)).astype(float), lots.normal(size=15)
    model = MaskModel([0.0] * 5, 1.0, 0.3, 0.05)
    prior = model.root @ model.root.T
    for mask, value in zip(bits, values, strict=True):
        model.learn(mask, value)
    terms = model.terms(bits)
    covariance = np.linalg.inv(np.linalg.inv(prior) + terms.T @ terms / 0.05)
    assert model.root @ model.root.T == pytest.approx(covariance)
    assert model.means(bits) == pytest.approx(terms @ covariance @ terms.T @ values / 0.05)
    block = Block(bits[0], [0, 2, 3])
    masks = np.array([block.mask(place) for place in range(8)])
    assert (masks[:, [1, 4]] == bits[0, [1, 4]]).all()
    assert block.values(model, model.weights) == pytest.approx(model.means(masks))
    assert list(block.places(np.vstack([masks, 1 - masks]))) == list(range(8))


def test_the_expected_miss_is_a_folded_normals_mean():
    gaps = np.linspace(-9, 9, 181)
    wanted = foldnorm.mean(abs(gaps) / 2, scale=2)
    assert expected_miss(gaps, np.full(181, 2.0)) == pytest.approx(wanted, abs=0.002 * 2)


@pytest.mark.parametrize(
    ("name", "observer"),
    [
        ("random", searchers.RandomMasks),
        ("greedy", searchers.Greedy),
        ("thompson", searchers.Thompson),
        ("attribution-guided", searchers.AttributionGuided),
    ],
)
def test_a_shipped_entry_is_what_its_observer_does(name, observer):
    few = replace(TASK, settings=TASK.settings | {"searches_per_target": 1})
    _, *rows = predict_with(few, observer, 20).decode().splitlines()
    for row, saved in zip(rows, saved_searches(TASK, name, 20), strict=False):
        assert f"{' '.join(saved.measured)},{saved.chosen}," in row
        assert len(set(saved.measured)) == 20


@pytest.mark.parametrize("name", NAMES)
def test_the_cubes_agree_with_the_effect_board(name):
    task, source = load_task(name), load_task(name.removesuffix("_search"))
    assert task.read(data.TEST_CUBE) == source.read("cube.csv")
    earlier = table("calibration_measurements.csv", source).observed_mean_effect
    fit, by_prompt = table(data.FIT_CUBE, task), table(data.FIT_PROMPTS, task)
    assert list(fit.mean_effect[earlier.index]) == pytest.approx(list(earlier), abs=2e-5)
    for aim in task.settings["targets"]:
        losses = (by_prompt - aim).abs().mean(axis=1)
        assert list(fit[f"loss_{aim:g}"][losses.index]) == pytest.approx(list(losses), abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_interpolated_prompts_give_a_loss_the_standard_error_of_measured_ones(name):
    task = load_task(name)
    known = table(data.TEST_PROMPTS, task)
    kept, held_out = known[:-40], known[-40:]
    between = PromptEffects(list(kept.index), kept.to_numpy(), data.cube_on_test(task))
    aim = task.settings["targets"][1]
    guessed, measured = abs(between.of(list(held_out.index)) - aim), abs(held_out.to_numpy() - aim)
    assert guessed.std(axis=1) == pytest.approx(measured.std(axis=1), rel=0.1)


def test_the_draws_vary_as_much_as_prompts_and_seeds_together():
    known, aim = table(data.TEST_PROMPTS), AIMS[0]
    masks = list(known.index[1:11])
    made = [replace(one, chosen=masks[one.seed // 3]) for one in saved_searches(TASK, "random", 20)]
    misses = (known.loc[masks] - aim).abs().to_numpy()
    clusters = pd.read_csv(TASK.folder / "test_prompts.csv").groupby("cluster_id").indices
    groups, lots, plain = list(clusters.values()), np.random.default_rng(1), []
    for _ in range(2000):
        prompts = np.concatenate([groups[at] for at in lots.integers(0, len(groups), len(groups))])
        plain.append(misses[lots.integers(0, 10, 10)][:, prompts].mean())
    draws = SearchBootstrap(TASK, 2000).losses(made)[0]
    assert np.std(draws) == pytest.approx(np.std(plain), rel=0.08)
    one_mask = SearchBootstrap(TASK, 2000).losses([replace(one, chosen=masks[0]) for one in made])
    assert 0 < np.std(one_mask[0]) < np.std(draws)


def test_the_worth_of_chosen_measurements_is_read_off_the_boards_own_losses():
    assert crossing({10: 3.0, 40: 1.0, 160: -1.0, 640: 2.0}) == pytest.approx(80)
    assert (crossing({10: -1.0, 40: 1.0}), crossing({10: 2.0, 40: 1.0})) == (10, float("inf"))
    worth = worth_of(TASK)
    assert worth.interval[0] <= worth.count <= worth.interval[1]
    for row, (name, budget) in (
        (worth.chosen, ("thompson", 20)),
        (worth.random[80], ("random", 80)),
    ):
        shown = effect_board(TASK, budget)[name].decision
        assert row.decision.loss_interval == pytest.approx(shown.loss_interval)
