"""Prompts, masks and bases, against the published protocol."""

from collections import Counter

import numpy as np
import pytest

from observerbench.measurements.ablation import Head
from observerbench.measurements.config import load_config
from observerbench.measurements.effects.copy_prompts import (
    SHORTEST,
    Family,
    draw_prompt,
    without_repeat,
)
from observerbench.measurements.effects.head_search import choose_heads
from observerbench.measurements.effects.ioi_prompts import NAMES, name_banks, sentences
from observerbench.measurements.effects.mask_plans import (
    budgets_of,
    copy_plan,
    ioi_plan,
    random_plan,
)
from observerbench.scoring.effect.head_observers import Attribution, count, group_pairs
from observerbench.scoring.tables import read_table

IOI = load_config("ioi_gpt2", None, quick=False)


def test_name_banks_are_disjoint_and_balanced():
    banks = list(name_banks(IOI["seed"]).values())
    assert len(set().union(*banks)) == 48
    for bank in banks:
        assert [len(set(bank) & set(names.split())) for names in NAMES] == [8, 8]


def test_sentences_are_distinct_and_give_each_name_both_roles():
    made = sentences("test", 256, IOI["seed"])
    assert len({sentence.text for sentence in made}) == 256
    assert set(Counter(sentence.subject for sentence in made).values()) == {16}
    assert set(Counter(sentence.indirect_object for sentence in made).values()) == {16}
    for sentence in made:
        words = sentence.text.split()
        assert (words.count(sentence.indirect_object), words.count(sentence.subject)) == (1, 2)
        assert (words[1] == sentence.indirect_object) == sentence.template.startswith("abba")


def test_ioi_pools_are_stratified_and_apart_from_calibration():
    plan = ioi_plan([True] * 3 + [False] * 10, 160, 10, IOI["pool_sizes"], IOI["seed"])
    assert len({*plan.calibration, *plan.queries}) == 480
    assert plan.mask_id(plan.calibration[0]) == "mask_7203f93a2635abea"
    assert [plan.bits(mask).index("1") for mask in plan.calibration[1:14]] == list(range(13))
    wanted = dict(zip(range(4, 11), (2, 2, 3, 3, 2, 2, 2), strict=True))
    for pool in plan.pools:
        for many in (False, True):
            stratum = [bits for bits in map(plan.bits, pool) if (bits[:3].count("1") > 1) == many]
            assert Counter(bits.count("1") for bits in stratum) == wanted


def test_copy_masks_are_those_of_the_published_pack(reference):
    def table(name):
        return read_table((reference / "qwen_copy_v2_b040" / name).read_bytes(), name)

    plan = copy_plan(load_config("induction_copy_qwen2_5_7b", None, False)["mask_seed"])
    published = table("calibration_measurements.csv").text("mask_bits")
    assert [plan.bits(mask) for mask in plan.calibration[:40]] == published
    pools = {}
    for row in table("queries.csv").records(text=("mask_bits",)):
        pools.setdefault(row["pool_id"], []).append(row["mask_bits"])
    ours = [map(plan.bits, pool) for pool in plan.pools]
    assert sorted(map(sorted, ours)) == sorted(map(sorted, pools.values()))


@pytest.mark.parametrize("gap", range(2, SHORTEST))
def test_a_copy_prompt_repeats_one_token_and_asks_for_its_successor(gap):
    random = np.random.default_rng(gap)
    for _ in range(200):
        prompt = draw_prompt(range(50), Family(SHORTEST, gap), random)
        tokens = prompt.tokens
        assert len(set(tokens)) == len(tokens) - 1 == SHORTEST - 1
        assert (tokens[-1], prompt.candidates[0]) == (tokens[-1 - gap], tokens[-gap])
        ends = [tokens.index(token) for token in prompt.candidates]
        assert len({*ends, *(end - 1 for end in ends)}) == 6
    assert len(set(without_repeat(prompt, range(50), random).tokens)) == SHORTEST


def test_at_most_two_heads_of_a_layer_are_kept():
    bounds = {Head(layer, index): 10 * layer + index for layer in range(5) for index in range(3)}
    assert " ".join(map(str, choose_heads(bounds))) == "4.2 4.1 3.2 3.1 2.2 2.1 1.2 1.1"


def test_group_bases_have_the_published_columns():
    bits = [1, 1, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1]  # two of P, four of B, one of E
    counts = [0, 1, 0, 0, 0, 1, 0, 1, 0]
    assert count(IOI["heads"], bits) == bits + counts
    assert group_pairs(IOI["heads"], bits) == bits + counts + [0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0]


def test_calibrated_attribution_is_least_squares_through_the_origin():
    effects = {"00": 0.0, "10": 0.9, "01": -0.2, "11": 1.1}
    rows = [{"mask_bits": bits, "observed_mean_effect": value} for bits, value in effects.items()]
    raw = np.array([0, 2, -1, 1])
    (gain,), *_ = np.linalg.lstsq(raw[:, None], list(effects.values()), rcond=None)
    for calibrated, expected in ((False, raw), (True, gain * raw)):
        observer = Attribution([2, -1], calibrated=calibrated)
        observer.fit(rows)
        assert observer.predict(rows) == pytest.approx(expected)


@pytest.mark.parametrize("components", [*range(2, 15), 32])
def test_a_random_plan_starts_with_the_singles_and_asks_about_other_masks(components):
    plan = random_plan(components, seed=0)
    masks = [*plan.calibration, *plan.queries]
    assert len(set(masks)) == len(masks) == min(480, 2**components)
    assert max(masks) < 2**components and len(set(map(len, plan.pools))) == 1
    assert (plan.switches(masks[1 : components + 1]) == np.eye(components)).all()
    assert components < budgets_of(plan)[0] <= budgets_of(plan)[-1] == len(plan.calibration)
