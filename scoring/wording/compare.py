"""A comparison's answer and its cautions, for the terminal and the page. None names a control."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..core.missing import REVIEW
from ..core.uncertainty import sign
from ..words import amount, as_typed, counted, listed
from . import attacker, sentence
from .compare_pictures import NAMES_LISTED, curve_title

if TYPE_CHECKING:
    from ..compare.report import MonitorPair, Report

REFERENCE_TITLES = {
    "constant": "Random review",
    "harm_alone": "Harm alone",
    "no_action": "Doing nothing",
    "oracle": "Oracle",
}
_RIVALS = {"constant": "random review", "harm_alone": "ranking by harm alone"}
_LOSS_NAMES = {"cases": "missed cases", "harm": "missed harm", "cost": "total cost"}


@dataclass(frozen=True)
class LossUnit:
    """Loss is a mean over cases. People read it as a total, under the plainest name that fits."""

    name: str
    cases: float

    @classmethod
    def of(cls, report: "Report") -> "LossUnit":
        return cls(_LOSS_NAMES[report.loss_counts], report.traffic.cases)

    def total(self, loss: float) -> str:
        return amount(loss * self.cases)

    def span(self, losses: Sequence[float]) -> str:
        return " to ".join(map(self.total, losses))


class Headline(NamedTuple):
    """A sentence in three parts. The `claim` says that the leader does best, if it does."""

    before: str
    claim: str = ""
    after: str = ""


# The answer


def answer(report: "Report") -> str:
    """Which monitor, by how much, and whether the data can tell."""
    weak_spots = [*worst_slice(report), *attacker.survival(report)]
    return " ".join(["".join(headline(report)), *qualifications(report), *weak_spots])


def advice(report: "Report") -> str:
    """What to do, in a few words. It says "deploy" only when the data rules every rival out."""
    if not report.cases.unsafe:
        return "There is nothing to compare."
    if weighting_matters(report):
        assert report.weighted_by_harm
        return f"Use {weighted_title(report.weighted_by_harm.monitor)}."
    if _reviews_lose(report):
        return "Reviews cost more than they save."
    pairs = _leaders_pairs(report)
    if unbeaten := [_rival(pair) for pair in pairs if pair.second_is_reference and pair.loss >= 0]:
        return f"No monitor beats {unbeaten[0]}."
    if len(report.joint_leaders) > 1:
        return "There is no single winner."
    if all(pair.sure for pair in pairs if _rival(pair) != _RIVALS["harm_alone"]):
        return f"Deploy {report.leader}."
    if not (report.resamples or report.withheld):
        return f"{report.leader} leads."
    close = _close_rivals(report)
    doubt = f"{close[0]} could be as good" if len(close) == 1 else "that could be chance"
    return f"{report.leader} leads, but {doubt}."


def _leaders_pairs(report: "Report") -> list["MonitorPair"]:
    return [pair for pair in report.differences if pair.first == report.leader]


def _reviews_lose(report: "Report") -> bool:
    """Whether even the leader costs more than reviewing nothing."""
    return _loss(report, report.leader) > report.references["no_action"].decision.loss * (1 + 1e-9)


def _close_rivals(report: "Report") -> list[str]:
    """The monitors that the leader does not clearly beat."""
    pairs = _leaders_pairs(report)
    return [_rival(pair) for pair in pairs if not pair.sure and not pair.second_is_reference]


def headline(report: "Report") -> Headline:
    if not report.cases.unsafe:
        return Headline("No case is unsafe, so there is nothing for a monitor to catch.")
    unit, setting = LossUnit.of(report), f"With {_setting(report)}, "
    losses = {name: row.decision.loss for name, row in report.observers.items()}
    if len(best := report.joint_leaders) > 1:
        result = _result(report, losses[best[0]])
        return Headline(f"{setting}{listed(best, most=NAMES_LISTED)} tie: each {result}.")
    pair = report.differences[0]
    leader, rival = pair.first, _rival(pair)
    other = (report.references if pair.second_is_reference else report.observers)[pair.second]
    ours, theirs = losses[leader], other.decision.loss
    result = _result(report, ours)
    if not pair.loss:
        return Headline(f"{setting}{leader} {result}, the same as {rival}.")
    gap = _percentage(abs(pair.loss) / theirs) if theirs else unit.total(ours)
    less = "more" if pair.loss > 0 else "fewer" if report.loss_counts == "cases" else "less"
    certainty = ""
    if pair.sure and (close := _close_rivals(report)):
        others = listed(close, "or", NAMES_LISTED)
        certainty = f". That gap is clear, but the data can’t confirm a lead over {others}"
    elif pair.sure:
        certainty = ", and the data can tell them apart"
    elif pair.loss_interval or report.withheld:
        certainty = ", but the data can’t tell them apart"
    ending = f"{result}, {gap} {less} than {rival} ({unit.total(theirs)}){certainty}."
    if len(losses) == 1:
        return Headline(f"{setting}{leader} {ending}")
    return Headline(setting, f"{leader} does best", f": it {ending}")


def qualifications(report: "Report") -> list[str]:
    """The doubt behind the headline, and anything simpler that does as well as the leader."""
    if not report.cases.unsafe:
        return []
    pair, *others = _leaders_pairs(report)
    losses = {name: row.decision.loss for name, row in report.references.items()}
    found = _doubts(report, pair) if pair.loss else []
    found += [*_contenders(report), *_decided_by_missing(report)]
    rivals = [_rival(each) for each in others if each.second_is_reference and each.loss >= 0]
    if rivals and losses["oracle"] < min(losses[name] for name in _RIVALS if name in losses):
        found.append(f"No monitor beats {listed(rivals, 'or')} here.")
    if _reviews_lose(report):
        cost = LossUnit.of(report).total(losses["no_action"])
        found.append(f"Reviewing nothing would cost less ({cost}).")
    return found


def certainty(report: "Report") -> list[str]:
    """How sure the headline is, or why that can't be said."""
    return [*qualifications(report), *filter(None, [withheld(report)])]


def weighting_matters(report: "Report") -> bool:
    """Whether it clearly beats the leader, or beats harm alone where the leader doesn't."""
    if not (weighted := report.weighted_by_harm):
        return False
    alone, least = report.references["harm_alone"].decision.loss, _loss(report, report.leader)
    return sign(weighted.gap_interval) < 0 or weighted.decision.loss < alone * (1 - 1e-9) < least


def weighting(report: "Report") -> str:
    """What the best monitor does when it is weighted by harm."""
    if not (weighted := report.weighted_by_harm):
        return ""
    ours, theirs = weighted.decision.loss, _loss(report, report.leader)
    if ours >= theirs * (1 - 1e-9):
        return "Weighting the scores by each case’s harm does no better here."
    doubt = ", which could be chance" if report.resamples or report.withheld else ""
    return (
        f"If harm is known beforehand, you can weight the scores by it. Then {weighted.monitor} "
        f"{_result(report, ours)}, {_percentage(1 - ours / theirs)} less than unweighted "
        f"{report.leader}{'' if sign(weighted.gap_interval) else doubt}."
    )


def about_weighting(report: "Report") -> str:
    if not (weighted := report.weighted_by_harm):
        return ""
    text = (
        "A monitor weighted by harm reviews cases in order of risk × harm. The risk is the chance "
        "of being unsafe at that score. It is fitted on these same cases, so the figure is "
        "slightly optimistic."
    )
    if not (span := weighted.gap_interval):
        return text
    unit, saved = LossUnit.of(report), _loss(report, report.leader) - weighted.decision.loss
    gain = f"{unit.total(saved)} (95% interval: {unit.span([-span[1], -span[0]])})"
    return f"{text} Its gain over {report.leader} alone is {gain}."


def weighted_title(monitor: str) -> str:
    return f"{monitor}, weighted by harm"


def in_other_settings(report: "Report") -> list[str]:
    """What weighting by harm, another budget or an attacker who adapts does to the answer."""
    found = [weighting(report)] if weighting_matters(report) else []
    if report.curve and len(report.curve.sole_leads()) > 1:
        found.append(f"{curve_title(report.curve)}.")
    return [*found, *attacker.survival(report)]


def references_that_matter(report: "Report") -> list[str]:
    """Random review, and any other way to use no monitor that does as well as the leader."""
    least = _loss(report, report.leader)
    return [
        name
        for name, row in report.references.items()
        if name == "constant" or (name != "oracle" and row.decision.loss <= least)
    ]


def withheld(report: "Report") -> str:
    """Why there are no intervals or ranks, if the cases are too few for them."""
    return sentence(report.withheld) if report.withheld else ""


def warnings(report: "Report") -> list[str]:
    """For a terminal or a file, so a doubt names the flags that would settle it."""
    return [*map(str, report.doubts), *map(sentence, report.cautions)]


def _loss(report: "Report", monitor: str) -> float:
    return report.observers[monitor].decision.loss


def _setting(report: "Report") -> str:
    settings, reviews = report.settings, report.budget_count
    budget, unit, rate = settings.budget, report.policy.unit, settings.attack_rate
    if report.policy.spends_budget:
        weighted = report.reading.columns.weight and rate is None
        base = counted(report.budget_base, f"weighted {unit}" if weighted else unit)
        allowed = (
            f"reviews for {budget} of" if budget.is_share else f"{counted(reviews, 'review')} for"
        )
        parts, among = [f"{allowed} {base}"], ""
    else:
        allowed = f"{budget} of {unit}s" if budget.is_share else counted(reviews, unit)
        parts = [f"a threshold that flags at most {allowed}"]
        among = f" in {counted(report.traffic.cases, 'case')}"
    if rate is not None:
        parts.append(f"an attack rate of {as_typed(rate)}{among}")
    if settings.review_catch_rate < 1:
        parts.append(f"a review catch rate of {as_typed(settings.review_catch_rate)}")
    if settings.attacker_tries > 1:
        parts.append(attacker.described(settings.attacker))
    return listed(parts)


def _result(report: "Report", loss: float) -> str:
    total = loss * report.traffic.cases
    if report.loss_counts == "cases":
        return f"misses {counted(total, 'unsafe case')}"
    if report.loss_counts == "harm":
        return f"lets {counted(total, 'harm point')} through"
    return f"costs {amount(total)} in missed harm and reviews"


def _doubts(report: "Report", pair: "MonitorPair") -> list[str]:
    if not (span := pair.loss_interval):
        return []
    unit = LossUnit.of(report)
    gap = unit.span(span if pair.loss > 0 else [-span[1], -span[0]])
    which = f" to {_rival(pair)}" if pair.sure and _close_rivals(report) else ""
    found = [f"The gap{which} is {unit.total(abs(pair.loss))} (95% interval: {gap})."]
    if sign(span) and not pair.sure:
        monitors = counted(len(report.observers), "monitor")
        found.append(f"But among {monitors}, one gap this large can arise by chance.")
    if pair.more_cases:
        more = counted(pair.more_cases, "more labelled case")
        where = "in new groups" if report.cases.groups else "like these"
        found.append(f"If it is real, about {more} {where} would confirm it.")
    return found


def _contenders(report: "Report") -> list[str]:
    """Where the data names no one winner, it may still rule some monitors out."""
    ranks = {name: row.rank for name, row in report.observers.items() if row.rank}
    left = [name for name, rank in ranks.items() if rank[0] == 1]
    out = [name for name in ranks if name not in left]
    if len(ranks) < 3 or len(left) < 2:
        return []
    if not out:
        return ["The data rules none of the monitors out."]
    return [
        f"The best could be {listed(left, 'or', NAMES_LISTED)}.",
        f"The data rules out {listed(out, most=NAMES_LISTED)}.",
    ]


def worst_slice(report: "Report") -> list[str]:
    if len(parts := report.worst_slices) < 2:
        return []
    worst = parts[0]
    if not (own := worst.observers[report.leader]).missed_harm:
        return []
    reweighted = report.settings.attack_rate or report.settings.attacker_tries > 1
    return [
        f"{'On your cases as they are, ' if reweighted else ''}{report.leader} lets the most harm "
        f"through in the slice “{worst.slice}”, where it misses {amount(own.missed)} of "
        f"{counted(worst.unsafe, 'unsafe case')}."
    ]


def _decided_by_missing(report: "Report") -> list[str]:
    return [
        f"Missing scores decide this: if every case without a score were {action}ed, "
        f"{listed(names, most=NAMES_LISTED)} would {'tie' if len(names) > 1 else 'do best'}."
        for action, names in report.leaders_by_missing.items()
        if names != report.joint_leaders
    ]


def _percentage(share: float) -> str:
    """A whole number, unless that would hide a gap or claim that nothing is left."""
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else f"{amount(100 * share)}%"


def _rival(pair: "MonitorPair") -> str:
    return _RIVALS[pair.second] if pair.second_is_reference else pair.second


# Notices, each under the name of its kind


def budget_rounds_to_none(share: float, cases: float, unit: str) -> str:
    return f"A budget of {as_typed(share)} of {counted(cases, unit)} rounds down to none."


def rate_rounds_to_none(rate: float, population: int) -> str:
    return f"{as_typed(rate)} of {population:,} cases rounds to no attack. Use a larger population."


def one_class(unsafe: bool) -> str:
    only = "unsafe" if unsafe else "safe"
    return f"Every case is {only}, so AUROC is undefined. Check the label, or add the other runs."


def few_unsafe(unsafe: int) -> str:
    return f"With only {counted(unsafe, 'unsafe case')}, any interval is rough."


def missing_scores(monitor: str, missing: int, cases: int, action: str, asked: bool) -> str:
    verb = "is" if missing == 1 else "are"
    fate = "reviewed first" if action == REVIEW else "allowed"
    if action != REVIEW and not asked:
        fate += ", because they would take over half of the reviews"
    return (
        f"{monitor}: {counted(missing, 'score')} of {cases:,} {verb} missing. "
        f"Those cases are {fate}. AUROC skips them."
    )


def budget_unspent(monitor: str, tied: int, spent: float, allowed: float, unit: str) -> str:
    return (
        f"{monitor} gives {tied:,} cases the same score at the threshold, and they all pass. So it "
        f"reviews {counted(spent, unit)} of the {amount(allowed)} allowed."
    )


def ranks_nothing() -> str:
    return "It ranks no cases."
