"""The baselines that need no model, and the cube study, against slow and obvious versions."""

from itertools import combinations

import numpy as np
import pytest

from observerbench.measurements.effects.baselines import FitData, baseline_entries
from observerbench.scoring import load_task
from observerbench.scoring.effect.baselines import PerPrompt
from observerbench.scoring.effect.cube_study import compute_cube_study, cube_edits, cube_study
from observerbench.scoring.effect.simple_rules import (
    RULES,
    Measured,
    OneEdit,
    RescaledSum,
    SimpleRule,
    two_sizes,
)
from observerbench.scoring.tasks.effect.data import load_edits, measurement_rows, query_rows
from observerbench.scoring.tasks.effect.decide import choose
from observerbench.scoring.tasks.task import predictions_name

BOARDS = ("ioi_gpt2", "induction_copy_gpt2", "induction_copy_smollm2_135m", "greater_than_gpt2")


def bits_of(masks):
    return np.array([[1, *map(int, mask)] for mask in masks])


def measurements(effects):
    """Rows for every mask of four components, from a function of its bits."""
    masks = [f"{number:04b}" for number in range(16)]
    found = [np.atleast_1d(effects(bits[1:])) for bits in bits_of(masks)]
    return [
        {"mask_bits": mask, "observed_mean_effect": one.mean(), "prompt_effects": one.tolist()}
        for mask, one in zip(masks, found, strict=True)
    ]


def test_per_prompt_is_least_squares_for_each_prompt():
    random = np.random.default_rng(0)
    rows = measurements(lambda _: random.normal(size=5))
    observer, bits = PerPrompt(), bits_of(row["mask_bits"] for row in rows)
    observer.fit(rows[:11])
    weights = np.linalg.lstsq(bits[:11], [row["prompt_effects"] for row in rows[:11]])[0]
    expected = abs(bits @ weights - 0.5).mean(1)
    assert observer.predict_loss(rows, 0.5) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("effects", "rule"),
    [
        (lambda bits: bits @ [0.1, 0.9, -0.5, 2.0], "sum of singles"),
        (lambda bits: max(bits * [0.5, 0.9, 1.4, 3.0]), "largest single"),
    ],
)
def test_the_simple_rule_that_made_the_effects_is_chosen(effects, rule):
    rows, observer = measurements(effects), SimpleRule([1.0, 1.5])
    observer.fit(rows)
    assert observer.chosen == rule
    misses = [abs(row["observed_mean_effect"] - 1) for row in rows]
    assert observer.predict_loss(rows, 1.0) == pytest.approx(misses)


def test_a_rules_trial_loss_is_its_mean_over_every_pool():
    random = np.random.default_rng(1)
    rows, observer = (
        measurements(lambda bits: random.normal(bits.sum() / 2, size=3)),
        SimpleRule([1]),
    )
    observer.fit(rows)
    known = {
        mask: Measured(
            row["observed_mean_effect"], np.mean(abs(np.array(row["prompt_effects"]) - 1))
        )
        for mask, row in enumerate(rows)
    }
    larger = [mask for mask in known if mask.bit_count() > 1]
    for name, rule in RULES.items():
        expected = {m: rule({k: v for k, v in known.items() if k != m}, m, 1) for m in larger}
        picks = [
            min(pool, key=lambda mask: (expected[mask], mask.bit_count()))
            for pool in combinations(larger, 5)
        ]
        losses = [known[mask].loss if expected[mask] < 1 else 1 for mask in picks]
        assert observer.trial_losses[name] == pytest.approx(np.mean(losses))


@pytest.mark.parametrize("gain", [0.25, 1, 2])
def test_a_rescaled_sum_recovers_the_gain_that_made_the_effects(gain):
    weights = np.array([0.3, 0.45, 0.7, 1.1])
    rows = measurements(lambda bits: bits @ weights)
    observer = RescaledSum((weights / gain).tolist(), [0.9, 1.5, 2.1])
    observer.fit(rows)
    assert observer.predict(rows) == pytest.approx([row["observed_mean_effect"] for row in rows])


def test_two_sizes_are_the_means_of_the_large_and_the_small_single_effects():
    rows = measurements(lambda bits: bits @ [1.4, 0.2, 1.6, 0.4])
    assert two_sizes(rows) == pytest.approx([1.5, 0.3, 1.5, 0.3])


def test_one_edit_is_the_same_at_every_aim():
    task = load_task("ioi_gpt2")
    edits, queries = load_edits(task), query_rows(task)
    observer = OneEdit(edits.targets)
    observer.fit(measurement_rows(task, 20))
    first, *others = choose(edits, [observer.predict_loss(queries, t) for t in edits.targets])
    assert any(first) and others == [first, first]


@pytest.mark.slow
@pytest.mark.model
@pytest.mark.parametrize("name", BOARDS)
def test_a_boards_entries_follow_from_its_stored_measurements(name):
    task = load_task(name)
    budget = task.measurement_budgets[1]
    attributions = {
        method: task.table(f"{method}.csv").numbers("attribution")
        for method in ("attributions", "direct_attributions", "integrated_gradients")
        if f"{method}.csv" in task.files
    }
    settings, rows = task.settings, measurement_rows(task, None)
    known = FitData(settings["heads"], settings["targets"], rows, attributions, "mean")
    entries = baseline_entries(known, query_rows(task), [budget])
    names = [entry.card["observer_name"] for entry in entries]
    assert names == task.provenance["baselines"]
    assert {"per-prompt", "simple-rule", "direct-logit"} < set(names)
    for entry, observer in zip(entries, names, strict=True):
        folder = task.folder / "entries" / observer
        assert entry.predictions[budget] == (folder / predictions_name(budget)).read_bytes()


def test_the_cube_studys_pools_are_apart_and_its_per_prompt_loss_is_numpys():
    task, study = load_task("ioi_gpt2"), cube_study()
    edits, rows = cube_edits(task), measurement_rows(task, None)
    pools, seen = np.array(edits.pools), [row["mask_bits"] for row in rows]
    assert pools.shape == (study.pools, study.pool_size)
    assert len({edits.masks[edit] for edit in pools.flat} - set(seen)) == pools.size
    weights = np.linalg.lstsq(bits_of(seen), [row["prompt_effects"] for row in rows])[0]
    effects, losses = bits_of(edits.masks) @ weights, []
    for target, actual in zip(edits.targets, np.array(edits.losses), strict=True):
        expected = abs(effects - target).mean(1)
        picks = np.take_along_axis(pools, expected[pools].argmin(1)[:, None], 1)
        losses.append(np.where(expected[picks] < target, actual[picks], target))
    assert study.comparisons[-1].loss.second == pytest.approx(np.mean(losses))


@pytest.mark.slow
def test_the_stored_cube_study_is_what_its_rule_gives():
    assert compute_cube_study(load_task("ioi_gpt2")) == cube_study()
