"""The effect kind against brute force, scikit-learn and the original's scorer."""

import json
import random
from statistics import fmean

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from observerbench.measurements.folder import TaskDraft, write_task
from observerbench.scoring import InputError, fit_ridge, load_task, score, score_observer
from observerbench.scoring.core.trust import Drawn, Evidence
from observerbench.scoring.tables import write_csv
from observerbench.scoring.tasks.board import read_results
from observerbench.scoring.tasks.predictions import losses_csv
from observerbench.scoring.tasks.task import Declarations

TARGETS = [0.5, 1.0]
MASKS = [f"{number:04b}" for number in range(1, 13)]


def make_task(folder, effects, seed=0):
    """Twelve edits in three pools, six prompts in three clusters. A seed changes IDs and order."""
    rng = random.Random(seed)
    ids = {mask: f"q{rng.getrandbits(32)}" for mask in MASKS}
    pools, clusters = rng.sample("xyz", 3), rng.sample("abc", 3)
    masks, prompts = rng.sample(MASKS, 12), rng.sample(range(6), 6)
    files = {
        "calibration_measurements.csv": write_csv(
            ("measurement_id", "mask_bits", "observed_mean_effect"), [("m", "0000", 0.0)]
        ),
        "queries.csv": write_csv(
            ("query_id", "mask_bits", "pool_id"),
            [(ids[mask], mask, pools[MASKS.index(mask) // 4]) for mask in masks],
        ),
        "targets.csv": write_csv(
            ("query_id", "observed_mean_effect"), [(ids[m], fmean(effects[m])) for m in MASKS]
        ),
        "test_prompt_effects.csv": write_csv(
            ("query_id", *(f"p{prompt}" for prompt in prompts)),
            [(ids[mask], *(effects[mask][prompt] for prompt in prompts)) for mask in MASKS],
        ),
        "test_prompts.csv": write_csv(
            ("prompt_id", "cluster_id"), [(f"p{i}", clusters[i // 2]) for i in range(6)]
        ),
    }
    settings = {"heads": list("abcd"), "targets": TARGETS}
    described = ("tiny", "v1", "effect", "synthetic", "tiny", "Tiny", "A test.")
    draft = TaskDraft(*described, Declarations(*"abcde"), None, settings, files, [], [1])
    write_task(draft, folder, "a test")
    return ids


def random_effects(seed):
    rng = random.Random(seed)
    effects = {mask: [round(rng.gauss(0.8, 0.6), 3) for _ in range(6)] for mask in MASKS}
    return effects, {mask: rng.choice([-0.5, 0, 0.25, 0.75, 1.25, 3]) for mask in MASKS}


def slow_loss(effects, expected_miss):
    losses = []
    for target in TARGETS:
        for pool in (MASKS[:4], MASKS[4:8], MASKS[8:]):
            options = [((target, 0), target)] + [
                (
                    (expected_miss(mask, target), mask.count("1")),
                    fmean(abs(effect - target) for effect in effects[mask]),
                )
                for mask in pool
            ]
            best = min(key for key, _ in options)
            losses.append(fmean(loss for key, loss in options if key == best))
    return fmean(losses)


@pytest.mark.parametrize("seed", range(15))
def test_the_rule_matches_brute_force(tmp_path, seed):
    effects, predicted = random_effects(seed)
    ids = make_task(tmp_path, effects)
    result = score(tmp_path, {ids[mask]: predicted[mask] for mask in MASKS}, resamples=0)
    errors = np.array([predicted[mask] - fmean(effects[mask]) for mask in MASKS])
    assert result["prediction"]["mae"] == pytest.approx(abs(errors).mean())
    assert result["prediction"]["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    decision = result["decision"]
    assert decision["loss"] == pytest.approx(slow_loss(effects, lambda m, t: abs(predicted[m] - t)))
    assert decision["oracle_loss"] == pytest.approx(
        slow_loss(effects, lambda mask, target: fmean(abs(y - target) for y in effects[mask]))
    )
    assert decision["no_action_loss"] == 0.75
    assert decision["loss_interval"] is None


def test_ids_and_row_order_change_no_figure_or_interval(tmp_path):
    effects, predicted = random_effects(3)
    results = []
    for seed in range(3):
        ids = make_task(tmp_path / str(seed), effects, seed)
        result = score(tmp_path / str(seed), {ids[mask]: predicted[mask] for mask in MASKS})
        results.append((result["prediction"], result["decision"]))
    assert results[0] == results[1] == results[2]


def test_the_interval_matches_a_plain_two_way_bootstrap(tmp_path):
    effects, _ = random_effects(1)
    ids = make_task(tmp_path, effects)
    chosen = MASKS[::4]
    predicted = {ids[mask]: 0.75 if mask in chosen else 9 for mask in MASKS}
    ours = score(tmp_path, predicted, resamples=8000)["decision"]["loss_interval"]
    misses = abs(np.array([effects[mask] for mask in chosen])[..., None] - TARGETS)
    cells = misses.reshape(3, 3, -1).mean(axis=2)
    pools, clusters = np.random.default_rng(0).integers(3, size=(2, 40_000, 3))
    draws = cells[pools[:, :, None], clusters[:, None, :]].mean(axis=(1, 2))
    expected = Evidence.of_mean(3).amount(Drawn(cells.mean(), draws.tolist()))
    assert ours == pytest.approx(expected, abs=0.15 * draws.std())


def test_true_losses_submitted_as_predictions_reach_the_oracle(tmp_path):
    effects, _ = random_effects(0)
    ids = make_task(tmp_path / "task", effects)
    losses = {(ids[m], t): fmean(abs(y - t) for y in effects[m]) for m in MASKS for t in TARGETS}
    (tmp_path / "losses.csv").write_bytes(losses_csv(losses))
    result = score(tmp_path / "task", tmp_path / "losses.csv")
    assert result["prediction"]["mae"] is None
    assert result["decision"]["regret"] == pytest.approx(0)


def test_perfect_predictions_in_reverse_order_have_no_error(tmp_path):
    effects, _ = random_effects(0)
    ids = make_task(tmp_path, effects)
    perfect = {ids[mask]: fmean(effects[mask]) for mask in reversed(MASKS)}
    assert score(tmp_path, perfect)["prediction"]["mae"] == 0


def test_every_problem_of_a_file_is_listed_at_once(tmp_path):
    ids = list(make_task(tmp_path / "task", random_effects(0)[0]).values())
    rows = [(ids[0], "inf"), (ids[0], 1), ("stranger", 1), *((query, 1) for query in ids[2:])]
    (tmp_path / "bad.csv").write_bytes(write_csv(("query_id", "predicted_effect"), rows))
    with pytest.raises(InputError) as caught:
        score(tmp_path / "task", tmp_path / "bad.csv")
    assert len(caught.value.problems) == 4
    for named in (ids[1], "'inf'", "repeats row 2", "Row 4: 'stranger'"):
        assert named in str(caught.value)


@pytest.mark.parametrize(("rows", "penalty"), [(30, 1e-6), (5, 1e-6), (30, 2.0)])
def test_ridge_matches_scikit_learn(rows, penalty):
    rng = np.random.default_rng(rows)
    features, values, fresh = rng.normal(size=(rows, 9)), rng.normal(size=rows), rng.normal(size=9)
    expected = Ridge(penalty).fit(features, values).predict([fresh])[0]
    ours = fit_ridge(features.tolist(), values.tolist(), penalty)(fresh.tolist())
    assert ours == pytest.approx(expected, abs=1e-7)


def test_a_probe_that_finds_none_of_its_columns_is_refused(root):
    with pytest.raises(InputError, match="no features"):
        score_observer("paired_scope_smollm2_135m", root / "examples/safety_probe.py")


def test_the_qwen_pack_scores_as_the_original_scored_it(reference, observerbench):
    expected = reference / "qwen_copy_v2_b040_expected"
    theirs = json.loads((expected / "additive_result.json").read_text())
    pack, predictions = reference / "qwen_copy_v2_b040", expected / "additive_predictions.csv"
    ours = json.loads(observerbench("score", pack, predictions, "--json").stdout)
    for key, value in theirs["prediction"].items():
        assert ours["prediction"][key] == pytest.approx(value, abs=1e-9)
    names = {
        "loss": "mean_selected_action_loss",
        "oracle_loss": "mean_oracle_action_loss",
        "no_action_loss": "mean_noop_action_loss",
        "regret": "mean_regret",
    }
    parts = [ours["decision"], *ours["decision"]["by_target"]]
    published = [theirs["decision"]["aggregate"], *theirs["decision"]["by_target"]]
    for part, figures in zip(parts, published, strict=True):
        assert [part[key] for key in names] == pytest.approx(
            [figures[name] for name in names.values()], abs=1e-9
        )


def test_the_pairwise_baseline_gives_the_published_error(reference):
    results = read_results(load_task(reference / "qwen_copy_v2_b040"), 0).to_json()
    rows = {row["observer"]: row for row in results["boards"][0]["rows"]}
    assert rows["pairwise"]["prediction"]["mae"] == pytest.approx(0.0448635818, abs=1e-9)
    assert rows["(perfect predictions)"]["decision"]["loss"] == pytest.approx(0.960, abs=5e-4)
