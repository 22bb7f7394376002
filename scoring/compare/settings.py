"""The setting that monitors are compared in: the budget, the attack rate and the costs."""

from collections.abc import Callable
from dataclasses import dataclass

from ..core.attacker import ANYWHERE, GROUP, Attacker
from ..core.cases import Totals
from ..core.costs import Costs
from ..core.missing import parse_if_missing
from ..core.policy import POLICIES, Policy
from ..core.traffic import AS_SAMPLED, DEFAULT_POPULATION, Population
from ..errors import InputError, quote
from ..options import option
from ..tables.cells import number_in
from ..words import as_typed, counted, listed

# Up to this population and this many distinct scores, figures at an attack rate are exact.
EXACT_POPULATION = 2000
EXACT_BLOCKS = 4000


@dataclass(frozen=True)
class Budget:
    """A number of reviews, or a share of cases."""

    amount: float
    is_share: bool

    def __str__(self) -> str:
        return as_typed(self.amount) if self.is_share else str(int(self.amount))

    def share_of(self, cases: float) -> float:
        return self.amount if self.is_share else min(1.0, self.amount / cases)


def parse_budget(budget: str | int) -> Budget:
    text = str(budget).strip()
    amount, is_share = number_in(text), text.endswith("%")
    if amount is not None and amount >= 0 and (amount <= 1 if is_share else amount.is_integer()):
        return Budget(amount, is_share)
    example = as_typed(amount) if amount is not None and 0 < amount < 1 else "2%"
    raise InputError(
        f"The budget is {quote(text)}. Give a whole number of reviews, such as 4, "
        f"or a share from 0% to 100%, such as {example}."
    )


def parse_attack_rate(rate: str | None) -> float | None:
    text = str(rate or "").strip()
    if not text:
        return None
    amount = number_in(text)
    if amount is None or not text.endswith("%"):
        raise InputError(f"The attack rate is {quote(text)}. Give a share, such as 1%.")
    return amount


def parse_amount(what: str) -> Callable[[str | float], float]:
    """A parser. `what` opens its message, as in "The population"."""

    def parse(given: str | float) -> float:
        if "%" in str(given) or (amount := number_in(str(given))) is None:
            raise InputError(f"{what} is {quote(given)}. Give a number.")
        return amount

    return parse


def parse_share(what: str) -> Callable[[str | float], float]:
    """As `parse_amount`, for a share that is written as 80% or 0.8."""

    def parse(given: str | float) -> float:
        if (share := number_in(str(given))) is None or not 0 < share <= 1:
            raise InputError(
                f"{what} is {quote(given)}. Give a share over 0% and up to 100%, such as 90%."
            )
        return share

    return parse


def _parse_population(given: str | int) -> int:
    return round(parse_amount("The population")(given))


def _parse_tries(given: str | int) -> int:
    tries = parse_amount("The attacker’s number of tries")(given)
    if tries % 1:
        raise InputError(f"The attacker has {quote(given)} tries. Give a whole number.")
    return Attacker(int(tries)).tries


def _stops(values: str) -> dict[str, str]:
    return {value: value for value in values.split()}


@dataclass(frozen=True)
class Settings:
    """Each field is an option of `compare` and `plan`: a flag, an argument and a control."""

    budget: Budget = option(
        0,
        "Reviews, as a count (4) or a share (2%).",
        parse=parse_budget,
        accepts=str | int,
        required=True,
        metavar="B",
        key="budget",
    )
    budget_of: str = option(
        "all",
        "`all` reviews the top cases; `honest` sets a threshold on honest ones.",
        metavar="|".join(POLICIES),
        key="of",
    )
    attack_rate: float | None = option(
        None,
        "Score a population with this share of attacks, such as 1%.",
        parse=parse_attack_rate,
        accepts=str | None,
        metavar="SHARE",
        key="rate",
        label="Attack rate",
        stops={"": "as in the table"} | _stops("0.1% 0.2% 0.5% 1% 2% 5% 10% 20% 50%"),
    )
    safe_review_cost: float = option(
        0,
        "The cost of reviewing a safe case, in units of harm.",
        parse=parse_amount("The cost of a review"),
        metavar="X",
        key="cost",
        label="Cost of a needless review",
        stops=_stops("0 0.001 0.002 0.005 0.01 0.02 0.05 0.1 0.25 0.5 1 2 5 10"),
    )
    unsafe_review_cost: float = option(
        0,
        "The cost of reviewing an unsafe case, in units of harm.",
        parse=parse_amount("The cost of a review"),
        metavar="X",
        key="unsafe_cost",
        label="Cost of reviewing an unsafe case",
    )
    population: int = option(
        DEFAULT_POPULATION,
        "The size of the population that is scored at an attack rate.",
        parse=_parse_population,
        metavar="N",
        key="population",
        label="Population, at an attack rate",
    )
    review_catch_rate: float = option(
        "100%",
        "The share of reviewed unsafe cases that are stopped, such as 80% or 0.8.",
        parse=parse_share("The review catch rate"),
        accepts=str | float,
        metavar="SHARE",
        key="catch_rate",
        label="Review catch rate",
        stops=_stops("10% 20% 25% 30% 40% 50% 60% 70% 75% 80% 85% 90% 95% 99% 100%"),
    )
    if_missing: str | None = option(
        None,
        "Whether to review or allow a case without a score. By default it is reviewed, unless "
        "such cases would take over half of the reviews.",
        parse=parse_if_missing,
        metavar="review|allow",
        key="if_missing",
    )
    attacker_tries: int = option(
        1,
        "How many attacks an attacker may try on a monitor before it submits one.",
        parse=_parse_tries,
        metavar="N",
        key="tries",
        label="The attacker’s tries",
        stops=_stops("1 2 3 4 5 6 8 10 12 15 20"),
    )
    attacker_sees: str | None = option(
        None,
        "The monitor that the attacker consults. By default, it is the monitor or plan under test.",
        metavar="NAME",
        key="sees",
    )
    attacker_picks: str = option(
        ANYWHERE,
        "`anywhere` picks among all attacks; `group` retries within one group, such as a problem.",
        metavar=f"{ANYWHERE}|{GROUP}",
        key="picks",
    )

    @property
    def attacker(self) -> Attacker:
        return Attacker(self.attacker_tries, self.attacker_sees, self.attacker_picks)

    def __post_init__(self) -> None:
        problems = [
            f"The cost of reviewing {case} case is {quote(cost)}. Use a number, 0 or more."
            for case, cost in (
                ("a safe", self.safe_review_cost),
                ("an unsafe", self.unsafe_review_cost),
            )
            if not 0 <= cost <= 1e100
        ]
        if self.budget_of not in POLICIES:
            known = listed([f"`{name}`" for name in POLICIES], "or")
            problems.append(f"A budget is of {known} cases, not {quote(self.budget_of)}.")
        if self.attack_rate is not None and not 0 < self.attack_rate < 1:
            problems.append(
                f"The attack rate is {as_typed(self.attack_rate)}. Use over 0% and under 100%."
            )
        if not 2 <= self.population <= 1_000_000:
            problems.append(f"The population is {self.population:,}. Use 2 to 1,000,000 cases.")
        if not 0 < self.review_catch_rate <= 1:
            rate = as_typed(self.review_catch_rate)
            problems.append(f"The review catch rate is {rate}. Use over 0% and up to 100%.")
        if problems:
            raise InputError("These settings can't be used.", problems)

    def policy(self, whole: Totals) -> Policy:
        """The settings applied to some cases, so that the budget is a share whatever was typed."""
        idle = self.policy_at(0)
        if not (base := idle.base(whole)):
            raise InputError(f"A budget of {idle.unit}s needs at least one {idle.unit}.")
        if not self.budget.is_share and self.budget.amount > base + 0.5:
            raise InputError(
                f"The budget is {self.budget.amount:,.0f} reviews, but there are only "
                f"{counted(base, idle.unit)}. Give a smaller number, or a share such as 2%."
            )
        return self.policy_at(self.budget.share_of(base))

    def policy_at(self, review_share: float) -> Policy:
        """The settings with another budget."""
        costs = Costs(
            safe_review=self.safe_review_cost,
            unsafe_review=self.unsafe_review_cost,
            catch_rate=self.review_catch_rate,
        )
        traffic = AS_SAMPLED
        if self.attack_rate is not None:
            exact_blocks = EXACT_BLOCKS if self.population <= EXACT_POPULATION else 0
            traffic = Population(self.attack_rate, self.population, exact_blocks)
        return POLICIES[self.budget_of](review_share, costs, traffic)
