"""Each monitor's prediction and decision in one setting. Fast enough to follow a slider."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from ..core.attacker import Picks
from ..core.cases import Cases
from ..core.columns import Column
from ..core.costs import Outcome
from ..core.missing import ALLOW, REVIEW, reviews_missing
from ..core.oracle import Oracle
from ..core.policy import HonestThreshold, Policy, TopShare
from ..core.ranking import Ranking
from ..core.traffic import AS_SAMPLED, amount_of
from ..notices import Notice, notice
from .report import (
    AtBudget,
    AtThreshold,
    Auroc,
    BothMeanings,
    CaseCounts,
    MonitorPair,
    MonitorStanding,
    Spending,
    Standing,
    Ties,
    WeightedStanding,
    leaders,
    same,
)
from .settings import Settings
from .weighting import expected_harms, harm_is_known

# The kind of the caution that a withheld interval makes needless.
FEW_UNSAFE = "compare.few_unsafe"
_ENOUGH_UNSAFE = 20


class RankedCases:
    """The cases, ranked once by each monitor and reference, so that any setting is a look-up."""

    def __init__(self, cases: Cases, *, has_harms: bool) -> None:
        self.cases, self.whole = cases, cases.whole
        self.counts = CaseCounts(
            total=len(cases),
            unsafe=int(np.count_nonzero(cases.unsafe)),
            honest=int(np.count_nonzero(cases.benign)),
            groups=None
            if cases.groups is None
            else int(np.count_nonzero(np.bincount(cases.groups))),
        )
        self.both_classes = 0 < self.counts.unsafe < len(cases)
        self.risks = {name: cases.risks(name) for name in cases.scores}
        self.monitors = {name: Ranking(cases, risks) for name, risks in self.risks.items()}
        self.references = {"constant": Ranking(cases, None)}
        # A harm that is zero for every safe case is the label again, not a fair reference.
        if has_harms and not np.array_equal(cases.known_severity, cases.harm):
            self.references["harm_alone"] = Ranking(cases, cases.known_severity)
        self.oracle = Oracle(cases)
        self._missing_last: dict[tuple[str, bool], Ranking] = {}
        # Room for one report: each monitor weighted and in both meanings of a budget, and the rest.
        self._picks = lru_cache(4 * len(self.monitors) + 6)(Picks.consulting)

    @cached_property
    def _expected_harms(self) -> dict[str, Column]:
        if not ("harm_alone" in self.references and harm_is_known(self.cases)):
            return {}
        found = {name: expected_harms(ranking) for name, ranking in self.monitors.items()}
        return {name: harms for name, harms in found.items() if harms is not None}

    @cached_property
    def weighted(self) -> dict[str, Ranking]:
        """Each monitor's ranking by risk times harm, where harm is known beforehand."""
        return {name: Ranking(self.cases, own) for name, own in self._expected_harms.items()}

    def if_missing(self, monitor: str, policy: Policy, asked: str | None) -> str | None:
        """What the monitor's cases without a score get. None if it has none."""
        if not (ranking := self.monitors[monitor]).missing:
            return None
        unscored = policy.traffic.scaled(ranking.tally.top(ranking.tally.cases[1]), self.whole)
        fits = reviews_missing(asked, policy.counted(unscored), policy.reviews(self.whole))
        return REVIEW if fits else ALLOW

    def deciding(
        self, monitor: str, policy: Policy, asked: str | None, *, by_harm: bool = False
    ) -> Ranking:
        """The order in which the monitor's cases are reviewed: unscored ones first, or last."""
        if self.if_missing(monitor, policy, asked) != ALLOW:
            return (self.weighted if by_harm else self.monitors)[monitor]
        if (monitor, by_harm) not in self._missing_last:
            risks = (self._expected_harms if by_harm else self.risks)[monitor]
            last = Ranking(self.cases, np.nan_to_num(risks, nan=-math.inf))
            self._missing_last[monitor, by_harm] = last
        return self._missing_last[monitor, by_harm]

    def picks(self, monitor: str, policy: Policy, settings: Settings) -> Picks:
        """The choice of an attacker who consults this monitor."""
        seen = self.deciding(monitor, policy, settings.if_missing)
        return self._picks(seen, policy, settings.attacker_picks)

    def attacked(self, ranking: Ranking, policy: Policy, settings: Settings) -> Ranking:
        """A monitor's or a reference's ranking, on the attacks that are submitted."""
        if settings.attacker_tries == 1:
            return ranking
        return self.picks_against(ranking, policy, settings).ranking(
            ranking, settings.attacker_tries
        )

    def picks_against(self, ranking: Ranking, policy: Policy, settings: Settings) -> Picks:
        if settings.attacker_sees:
            return self.picks(settings.attacker_sees, policy, settings)
        return self._picks(ranking, policy, settings.attacker_picks)

    def facing(self, monitor: str, policy: Policy, settings: Settings) -> Ranking:
        """A monitor's order of review, against the attacker."""
        return self.attacked(self.deciding(monitor, policy, settings.if_missing), policy, settings)

    def no_action(self, policy: Policy, settings: Settings) -> Outcome:
        idle = policy if settings.attacker_sees else replace(policy, review_share=0)
        return policy.no_action(
            self.attacked(self.references["constant"], idle, settings).tally.whole
        )

    def bounds(self, policy: Policy, settings: Settings) -> dict[str, Outcome]:
        """Doing nothing, and the oracle. The attacker picks for those too."""
        best = self.attacked(self.oracle.ranking_for(policy), policy, settings)
        return {
            "no_action": self.no_action(policy, settings),
            "oracle": self.oracle.outcome(policy, best.tally),
        }

    def score(self, monitor: str, case: int) -> float | None:
        """A finite score, the way round that the file has it."""
        risk = float(self.risks[monitor][case])
        if math.isnan(risk):
            return None
        return -risk if monitor in self.cases.lower_is_riskier else risk


def observers(ranked: RankedCases, settings: Settings) -> dict[str, MonitorStanding]:
    """From the least loss to the most."""
    rows = {name: _monitor(ranked, name, settings) for name in ranked.monitors}
    order = sorted(rows, key=lambda name: (float(f"{rows[name].decision.loss:.12g}"), name))
    return {name: rows[name] for name in order}


def references(ranked: RankedCases, settings: Settings) -> dict[str, Standing]:
    policy = settings.policy(ranked.whole)
    rows = {
        name: _standing(ranking, ranked.attacked(ranking, policy, settings), policy, settings)
        for name, ranking in ranked.references.items()
    }
    unranked = Auroc(None, reason=notice("compare.ranks_nothing"))
    perfect = Auroc(1.0) if ranked.both_classes else rows["constant"].prediction
    for name, result in ranked.bounds(policy, settings).items():
        prediction = perfect if name == "oracle" else unranked
        decision = AtBudget(*_figures(result), result.missed_harm, result.missed_harm)
        rows[name] = Standing(prediction, decision, missing=0, rank=None)
    return rows


def best_weighted(ranked: RankedCases, settings: Settings) -> WeightedStanding | None:
    """The monitor with the least loss when each is weighted by harm."""
    policy, rows = settings.policy(ranked.whole), {}
    for name in ranked.weighted:
        deciding = ranked.deciding(name, policy, settings.if_missing, by_harm=True)
        rows[name] = ranked.attacked(deciding, policy, settings)
    if not rows:
        return None
    best = leaders({name: policy.outcome(row.tally).loss for name, row in rows.items()})[0]
    standing = _standing(ranked.weighted[best], rows[best], policy, settings)
    return WeightedStanding(**vars(standing), monitor=best)


def differences(
    monitors: Mapping[str, Standing], others: Mapping[str, Standing]
) -> list[MonitorPair]:
    """Each pair of monitors, the one with less loss first; then each against the references."""
    pairs = [(first, second, False) for first, second in combinations(monitors, 2)]
    pairs += [(name, other, True) for name in monitors for other in others]
    found = []
    for first, second, is_reference in pairs:
        one, other = monitors[first], (others if is_reference else monitors)[second]
        losses = one.decision.loss, other.decision.loss
        loss = 0.0 if same(*losses) else losses[0] - losses[1]
        ours, theirs = one.prediction.auroc, other.prediction.auroc
        auroc = None if ours is None or theirs is None else ours - theirs
        is_reversed = auroc is not None and auroc * loss > 0
        found.append(MonitorPair(first, second, is_reference, loss, auroc, is_reversed))
    return found


def cautions(
    ranked: RankedCases, policy: Policy, rows: Mapping[str, MonitorStanding], settings: Settings
) -> Iterator[Notice]:
    """What a reader should know before trusting the figures."""
    whole, share = ranked.whole, policy.review_share
    among = policy.base(whole) if policy.spends_budget else policy.counted(whole)
    if share and not amount_of(share, among):
        yield notice("compare.budget_rounds_to_none", share=share, cases=among, unit=policy.unit)
    if (rate := settings.attack_rate) and not policy.traffic.totals(whole).unsafe:
        yield notice("compare.rate_rounds_to_none", rate=rate, population=settings.population)
    if not ranked.both_classes:
        yield notice("compare.one_class", unsafe=bool(whole.unsafe))
    elif ranked.counts.unsafe < _ENOUGH_UNSAFE:
        yield notice(FEW_UNSAFE, unsafe=ranked.counts.unsafe)
    for name in ranked.monitors:
        if missing := rows[name].missing:
            yield notice(
                "compare.missing_scores",
                monitor=name,
                missing=missing,
                cases=ranked.counts.total,
                action=rows[name].if_missing,
                asked=settings.if_missing is not None,
            )
        if (tied := rows[name].ties.at_budget) and policy.traffic == AS_SAMPLED:
            ranking = ranked.deciding(name, policy, settings.if_missing)
            spent = policy.counted(policy.selected(ranking.tally)[1])
            if spent < 0.9 * (allowed := policy.reviews(whole)):
                yield notice(
                    "compare.budget_unspent",
                    monitor=name,
                    tied=tied,
                    spent=spent,
                    allowed=allowed,
                    unit=policy.unit,
                )


def _figures(result: Outcome) -> tuple[float, float, float, float, float]:
    """The fields of `Spending`."""
    return result.loss, result.missed_harm, result.missed, result.reviews, result.safe_reviews


def _standing(ranking: Ranking, deciding: Ranking, policy: Policy, settings: Settings) -> Standing:
    ends: tuple[float | None, float | None] = None, None
    if settings.attacker_tries == 1:
        ends = policy.missed_harm_range(deciding) or ends
    decision = AtBudget(*_figures(policy.outcome(deciding.tally)), *ends)
    prediction = Auroc(ranking.auroc, reason=ranking.why_no_auroc)
    return Standing(prediction, decision, ranking.missing, rank=None)


def _monitor(ranked: RankedCases, name: str, settings: Settings) -> MonitorStanding:
    ranking, policy = ranked.monitors[name], settings.policy(ranked.whole)
    deciding = ranked.facing(name, policy, settings)
    start, end = policy.tie_at_budget(deciding)

    def spending_if(action: str) -> Spending | None:
        if not ranking.missing:
            return None
        otherwise = ranked.facing(name, policy, replace(settings, if_missing=action))
        return Spending(*_figures(policy.outcome(otherwise.tally)))

    return MonitorStanding(
        **vars(_standing(ranking, deciding, policy, settings)),
        ties=Ties(ranking.tied, at_budget=end - start if end - start > 1 else 0),
        if_missing=ranked.if_missing(name, policy, settings.if_missing),
        if_missing_pass=spending_if(ALLOW),
        if_missing_reviewed=spending_if(REVIEW),
        by_budget_of=_both_meanings(ranked, name, settings),
    )


def _both_meanings(ranked: RankedCases, name: str, settings: Settings) -> BothMeanings:
    """The same budget, a count or a share as it was given, of all cases and of honest ones."""
    budget, idle = settings.budget, settings.policy_at(0)
    top = TopShare(0, idle.costs, idle.traffic)
    top = replace(top, review_share=budget.share_of(top.base(ranked.whole)))
    ranking = ranked.facing(name, top, settings)
    of_all = Spending(*_figures(top.outcome(ranking.tally)))
    honest = HonestThreshold(0, idle.costs, idle.traffic)
    if not (base := honest.base(ranked.whole)):
        return BothMeanings(of_all, None)
    honest = replace(honest, review_share=budget.share_of(base))
    ranking = ranked.facing(name, honest, settings)
    passed = ranking.order[ranking.edges[honest.first_passed(ranking.tally)] :]
    of_honest = AtThreshold(
        *_figures(honest.outcome(ranking.tally)),
        honest_reviews=honest.selected(ranking.tally)[1].benign,
        threshold=ranked.score(name, passed[0]) if len(passed) else None,
    )
    return BothMeanings(of_all, of_honest)
