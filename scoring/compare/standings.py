"""Each monitor's prediction and decision in one setting. Fast enough to follow a slider."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from ..core.costs import Outcome
from ..core.policy import HonestThreshold, Policy
from ..core.ranking import Ranking
from ..wording.core import no_auroc
from .rankings import RankedCases
from .results import (
    AtThreshold,
    BothMeanings,
    Decision,
    Difference,
    MonitorStanding,
    Prediction,
    Spending,
    Standing,
    Ties,
)
from .settings import Settings


def same(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-15)


def leaders(losses: Mapping[str, float]) -> list[str]:
    """The names with the least loss."""
    least = min(losses.values())
    return sorted(name for name, loss in losses.items() if same(loss, least))


def observers(ranked: RankedCases, settings: Settings) -> dict[str, MonitorStanding]:
    """From the least loss to the most."""
    rows = {name: _monitor(ranked, name, settings) for name in ranked.monitors}
    order = sorted(rows, key=lambda name: (float(f"{rows[name].decision.loss:.12g}"), name))
    return {name: rows[name] for name in order}


def references(ranked: RankedCases, policy: Policy) -> dict[str, Standing]:
    rows = {name: _standing(ranking, policy) for name, ranking in ranked.references.items()}
    perfect = Prediction(1.0) if ranked.both_classes else rows["constant"].prediction
    for name, prediction, result in (
        (
            "no_action",
            Prediction(None, reason="It ranks no cases."),
            policy.no_action(ranked.whole),
        ),
        ("oracle", perfect, ranked.oracle.outcome(policy)),
    ):
        decision = Decision(*_figures(result), result.missed_harm, result.missed_harm)
        rows[name] = Standing(prediction, decision, missing=0, rank=None)
    return rows


def differences(
    monitors: Mapping[str, Standing], others: Mapping[str, Standing]
) -> list[Difference]:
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
        found.append(Difference(first, second, is_reference, loss, auroc, is_reversed))
    return found


def _figures(result: Outcome) -> tuple[float, float, float, float, float]:
    """The fields of `Spending`."""
    return result.loss, result.missed_harm, result.missed, result.reviews, result.safe_reviews


def _standing(ranking: Ranking, policy: Policy) -> Standing:
    result = policy.outcome(ranking.tally)
    ends = policy.missed_harm_range(ranking) or (None, None)
    reason = no_auroc(*ranking.scored[:2]) if ranking.auroc is None else None
    prediction = Prediction(ranking.auroc, reason=reason)
    return Standing(prediction, Decision(*_figures(result), *ends), ranking.missing, rank=None)


def _monitor(ranked: RankedCases, name: str, settings: Settings) -> MonitorStanding:
    ranking, policy = ranked.monitors[name], settings.policy(ranked.whole)
    start, end = policy.tie_at_budget(ranking)
    passing = policy.outcome(ranking.missing_last) if ranking.missing else None
    top, threshold = (_policy_as(meaning, settings, ranked) for meaning in ("all", "honest"))
    return MonitorStanding(
        **vars(_standing(ranking, policy)),
        ties=Ties(ranking.tied, at_budget=end - start if end - start > 1 else 0),
        if_missing_pass=Spending(*_figures(passing)) if passing else None,
        by_budget_of=BothMeanings(
            Spending(*_figures((top or policy).outcome(ranking.tally))),
            _at_threshold(ranked, name, threshold)
            if isinstance(threshold, HonestThreshold)
            else None,
        ),
    )


def _policy_as(meaning: str, settings: Settings, ranked: RankedCases) -> Policy | None:
    """The same budget, a count or a share as it was given, in one of its two meanings."""
    settings, budget = replace(settings, budget_of=meaning), settings.budget
    if not (base := settings.policy_at(0).base(ranked.whole)):
        return None
    return settings.policy_at(budget.amount if budget.is_share else min(1.0, budget.amount / base))


def _at_threshold(ranked: RankedCases, name: str, policy: HonestThreshold) -> AtThreshold:
    ranking = ranked.monitors[name]
    first_passed = ranking.edges[policy.first_passed(ranking.tally)]
    passed = ranking.order[first_passed : first_passed + 1]
    return AtThreshold(
        *_figures(policy.outcome(ranking.tally)),
        honest_reviews=policy.selected(ranking.tally)[1].benign,
        threshold=ranked.cases.score(name, passed[0]) if len(passed) else None,
    )
