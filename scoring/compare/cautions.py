"""What a reader should know before trusting a comparison. No text names a flag or a control."""

from collections.abc import Iterator, Mapping

from ..core.cases import Totals
from ..core.policy import Policy
from ..core.traffic import AS_SAMPLED, Population, amount_of
from ..inputs import Notice, reversal_notices
from ..words import amount, counted
from .rankings import RankedCases
from .results import MonitorStanding
from .settings import as_typed

ROUGH = "any interval is rough."
_FEW_UNSAFE = 20


def cautions(
    ranked: RankedCases, policy: Policy, observers: Mapping[str, MonitorStanding]
) -> list[Notice]:
    reading, texts = ranked.cases.reading, list(_about_settings(ranked.whole, policy))
    if not ranked.both_classes:
        only = "unsafe" if ranked.whole.unsafe else "safe"
        texts.append(
            f"Every case is {only}, so AUROC is undefined. Check the label, or add the other runs."
        )
    elif (unsafe := ranked.counts.unsafe) < _FEW_UNSAFE:
        texts.append(f"With only {counted(unsafe, 'unsafe case')}, {ROUGH}")
    for name in ranked.monitors:
        texts += _about_monitor(ranked, policy, name, observers[name])
    aurocs = {name: ranking.auroc for name, ranking in ranked.monitors.items()}
    return [*reading.notices, *reversal_notices(reading, aurocs), *map(Notice, texts)]


def _about_settings(whole: Totals, policy: Policy) -> Iterator[str]:
    share, traffic = policy.review_share, policy.traffic
    among = traffic.size(whole) if policy.spends_budget else policy.counted(whole)
    if share and not amount_of(share, among):
        yield f"A budget of {as_typed(share)} of {counted(among, policy.unit)} rounds down to none."
    if isinstance(traffic, Population) and not traffic.attacks:
        yield (
            f"{as_typed(traffic.attack_rate)} of {traffic.cases:,} cases rounds to no attack. "
            "Use a larger population."
        )


def _about_monitor(
    ranked: RankedCases, policy: Policy, name: str, row: MonitorStanding
) -> Iterator[str]:
    if row.missing:
        verb = "is" if row.missing == 1 else "are"
        yield (
            f"{name}: {counted(row.missing, 'score')} of {len(ranked.panel):,} {verb} missing. "
            "Those cases are reviewed first, and left out of AUROC."
        )
    threshold = row.by_budget_of.honest
    if (
        threshold
        and (not policy.spends_budget)
        and row.ties.at_budget
        and policy.traffic == AS_SAMPLED
    ):
        spent, allowed = threshold.honest_reviews, policy.reviews(ranked.whole)
        if spent < 0.9 * allowed:
            yield (
                f"{name}: {row.ties.at_budget:,} cases tie at the threshold and pass, so it "
                f"reviews {counted(spent, 'honest case')} of the {amount(allowed)} allowed."
            )
