"""The report on a measured effect task, against figures worked out from its tables."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from observerbench.builder.build import draft_site
from observerbench.builder.pages import boards
from observerbench.scoring import load_task
from observerbench.scoring.effect.findings import findings_of
from observerbench.scoring.tasks.board import board_of, compute_results
from observerbench.scoring.tasks.effect.noise import too_noisy
from observerbench.scoring.wording import effect_findings as wording
from observerbench.views.verdict import verdict

SMALL = Path(__file__).parents[1] / "saved/1.1/prompts_effect_task"
SHIPPED = ["greater_than_gpt2", "ioi_gpt2", "induction_copy_gpt2", "induction_copy_smollm2_135m"]


def read(task, name):
    return pd.read_csv(task.folder / name, dtype={"mask_bits": str, "head": str})


@pytest.fixture(scope="module")
def task():
    return load_task("greater_than_gpt2")


def test_intervals_are_those_of_students_t_on_the_groups_means(task):
    effects = read(task, "calibration_prompt_effects.csv").set_index("measurement_id")
    masks = read(task, "calibration_measurements.csv").set_index("mask_bits").measurement_id
    groups = read(task, "fit_prompts.csv").set_index("prompt_id").cluster_id
    attributions = read(task, "attributions.csv").set_index("head").attribution
    for one in findings_of(task).components:
        mask = "".join(str(int(label == one.name)) for label in task.settings["heads"])
        means = effects.loc[masks[mask]].groupby(groups).mean()  # the groups are equally large
        expected = stats.ttest_1samp(means, 0).confidence_interval()
        assert one.effect == pytest.approx(means.mean())
        assert np.ptp(one.interval) == pytest.approx(np.ptp(expected), rel=0.08)
        assert one.attribution == attributions[one.name]


def test_the_interactions_are_the_largest_in_the_cube(task):
    cube = read(task, "cube.csv").set_index("mask_bits").mean_effect
    labels = task.settings["heads"]

    def effect(*off):
        return cube["".join(str(int(label in off)) for label in labels)]

    sizes = {(a, b): abs(effect(a, b) - effect(a) - effect(b)) for a, b in combinations(labels, 2)}
    named = [pair.names for pair in findings_of(task).interactions]
    assert named == sorted(sizes, key=sizes.get, reverse=True)[:3]


def test_the_sentences_name_the_best_predictor_and_the_worst_attribution():
    task = load_task("ioi_gpt2")
    found = findings_of(task)
    predictors = [row for row in board_of(task).entries if row.prediction.value is not None]
    best = min(predictors, key=lambda row: row.prediction.value)
    worst = max(found.components, key=lambda one: abs(one.effect - one.attribution))
    sections = wording.sections(found)
    assert f"use {best.title}." in sections["Which method to trust"]
    assert f"misjudges {worst.name}" in sections["Attribution against measurement"]


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_boards_have_prompts_enough_for_ranks(name):
    task = load_task(name)
    assert findings_of(task).methods.too_noisy is None
    assert all(row.rank for row in board_of(task).entries)


def test_noise_that_swamps_the_gaps_takes_every_rank_away(task):
    errors = [row.prediction.value for row in board_of(task).entries]
    errors = [error for error in errors if error is not None]
    noise = 2 * (np.median(errors) - min(errors))
    noisy = replace(task, notes={**task.notes, "noise_floor": {"mae": noise}})
    results = compute_results(noisy, 20)
    rows = [row for board in results.boards for row in board.rows]
    assert {part.rank for row in rows for part in (row, *row.decision.by_target)} == {None}
    assert verdict(results.board(160).rows).unranked_up_to
    # Eight times the 320 prompts bring the noise to 0.7 of the gap.
    assert "about 2,600 prompts; there are 320" in wording.no_ranks(
        too_noisy(noisy, board_of(task))
    )


def test_a_board_of_four_prompts_opens_with_what_it_cannot_say():
    site = draft_site([SMALL], only=True)
    boards.add_pages(site)
    page = site.files["leaderboards/prompts_effect_task/index.html"].decode()
    assert page.index("too few groups of prompts") < page.index("The observers are not ranked")
