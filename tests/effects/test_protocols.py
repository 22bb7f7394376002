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
from observerbench.measurements.effects.design import copy_design, ioi_design
from observerbench.measurements.effects.head_search import choose_heads
from observerbench.measurements.effects.ioi_prompts import NAMES, name_banks, sentences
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
    design = ioi_design([True] * 3 + [False] * 10, 160, 10, IOI["pool_sizes"], IOI["seed"])
    assert len({*design.calibration, *design.queries}) == 480
    assert design.mask_id(design.calibration[0]) == "mask_7203f93a2635abea"
    assert [design.bits(mask).index("1") for mask in design.calibration[1:14]] == list(range(13))
    wanted = dict(zip(range(4, 11), (2, 2, 3, 3, 2, 2, 2), strict=True))
    for pool in design.pools:
        for many in (False, True):
            stratum = [bits for bits in map(design.bits, pool) if (bits[:3].count("1") > 1) == many]
            assert Counter(bits.count("1") for bits in stratum) == wanted


def test_copy_masks_are_those_of_the_published_pack(reference):
    def table(name):
        return read_table((reference / "qwen_copy_v2_b040" / name).read_bytes(), name)

    design = copy_design(load_config("induction_copy_qwen2_5_7b", None, False)["mask_seed"])
    published = table("calibration_measurements.csv").text("mask_bits")
    assert [design.bits(mask) for mask in design.calibration[:40]] == published
    pools = {}
    for row in table("queries.csv").records(text=("mask_bits",)):
        pools.setdefault(row["pool_id"], []).append(row["mask_bits"])
    ours = [map(design.bits, pool) for pool in design.pools]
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
