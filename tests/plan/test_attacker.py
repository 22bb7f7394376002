"""Plans against an attacker who picks among its attempts."""

from itertools import combinations
from math import comb

import numpy as np
import pytest

from observerbench.scoring import InputError, load_plan, make_plan
from observerbench.scoring.core.attacker import Attacker
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.plan.attacks import Attacks

PRICED = {"spend": 1.5, "prices": {"m0": 0.1, "m1": 1.6}, "review_price": 20, "budget_of": "honest"}


def test_against_the_plan_itself_an_attack_is_stopped_only_if_every_try_is(world):
    result = make_plan(world([2.5]).table(0), "5%", budget_of="honest")
    curve, attacks = result["against_tries"], int(world([2.5]).table(0)["label"].sum())
    assert curve["tries"] == list(range(1, 21))
    assert curve["plan"][0] == pytest.approx(result["plan"]["expected"]["harm_stopped"]["value"])
    caught = round(curve["plan"][0] * attacks)
    expected = [comb(caught, tries) / comb(attacks, tries) for tries in curve["tries"]]
    assert curve["plan"] == pytest.approx(expected, abs=0.02)


def test_the_share_stopped_is_that_of_every_set_of_attempts():
    harm, reviewed = np.array([1.0, 5, 2, 9, 3, 4]), np.array([0, 0, 0.3, 0.3, 0.6, 0.9])
    cases = Cases(harm > 0, harm, harm, groups=np.arange(6))
    picked = [
        min(each, key=lambda at: (reviewed[at], -harm[at])) for each in combinations(range(6), 3)
    ]
    found = Attacks(cases, None, 0).share(Attacker(3), reviewed)
    assert found == pytest.approx(np.average(reviewed[picked], weights=harm[picked]))


def test_a_plan_made_for_the_attacker_audits_what_the_gate_allows(world):
    """The cheap monitor is the one consulted, and the dear one can't be paid for on every case."""
    simulated = world([1.2, 3.5], 4000, unsafe=0.3)
    table = simulated.table(0)
    plain = make_plan(table, **PRICED)
    wary = make_plan(table, **PRICED, attacker_tries=20, attacker_sees="M0")
    assert not load_plan(plain).rule.steps[0].audit_share
    assert load_plan(wary).rule.steps[0].audit_share
    brittle, held = (each["against_tries"]["monitors"]["m0"] for each in (plain, wary))
    assert held[-1] > brittle[-1] + 0.15 and brittle[0] > held[0]
    assert wary["rivals"][0]["harm_stopped"]["value"] == pytest.approx(held[-1])
    assert wary["plan"]["expected"]["harm_stopped"]["value"] == pytest.approx(held[0])
    assert simulated.truth(load_plan(wary))[1] <= 1.5
    assert "20 tries and consults m0" in wary["answer"]


def test_one_try_is_no_attacker(world):
    table = world([2, 2]).table(0)
    plain, one = (
        make_plan(table, "5%"),
        make_plan(table, "5%", attacker_tries=1, attacker_sees="m1"),
    )
    assert (one["plan"], one["rivals"]) == (plain["plan"], plain["rivals"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attacker_tries": 0}, "0 tries"),
        ({"attacker_tries": 900}, "attacks to pick from"),
        ({"attacker_sees": "m9"}, "m9"),
        ({"attacker_picks": "group"}, "groups"),
        ({"attacker_tries": 12}, "Nothing beats random review against"),
    ],
)
def test_an_attacker_that_cannot_be_planned_for_is_named(world, options, message):
    with pytest.raises(InputError, match=message):
        make_plan(world([2], 2000).table(0), "5%", budget_of="honest", **options)
