"""The answer in a sentence: which monitor, by how much, and whether the data can tell."""

from ..core.cases import Totals
from ..core.policy import Policy
from ..core.uncertainty import sign
from ..words import amount, counted, listed
from .report import Measure, Report
from .results import Difference
from .settings import as_typed
from .standings import leaders

_REFERENCES = {"constant": "random review", "harm_alone": "ranking by harm alone"}
_NAMES_LISTED = 4


def answer(report: Report) -> str:
    return " ".join([headline(report), *qualifications(report)])


def headline(report: Report) -> str:
    measure = report.measure
    losses = {name: row.decision.loss for name, row in report.observers.items()}
    best = leaders(losses)
    setting = f"With {budget_in_words(report)}"
    if not report.cases.unsafe:
        return "No case is unsafe, so there is nothing for a monitor to catch."
    if len(best) > 1:
        result = _result(measure, losses[best[0]])
        return f"{setting}, {listed(best, most=_NAMES_LISTED)} tie: each {result}."
    pair = deciding_pair(report)
    leader, rival = pair.first, _rival(pair)
    other = (report.references if pair.second_is_reference else report.observers)[pair.second]
    ours, theirs = losses[leader], other.decision.loss
    result = _result(measure, ours)
    if not pair.loss:
        return f"{setting}, {leader} {result}, the same as {rival}."
    gap = _percentage(abs(pair.loss) / theirs) if theirs else measure.total(ours)
    less = "more" if pair.loss > 0 else "fewer" if measure.name == "missed cases" else "less"
    claim = f"{leader} does best: it {result}" if len(losses) > 1 else f"{leader} {result}"
    certainty = ""
    if pair.sure:
        certainty = ", and the data can tell them apart"
    elif pair.loss_interval or report.withheld:
        certainty = ", but the data can’t tell them apart"
    return f"{setting}, {claim}, {gap} {less} than {rival} ({measure.total(theirs)}){certainty}."


def qualifications(report: Report) -> list[str]:
    """The doubt behind the headline, and anything simpler that does as well as the leader."""
    if not report.cases.unsafe:
        return []
    pair, losses = deciding_pair(report), {n: r.decision.loss for n, r in report.references.items()}
    others = [each for each in report.differences[1:] if each.first == pair.first]
    found = _doubts(report, pair, others) if pair.loss else []
    rivals = [_rival(each) for each in others if each.second_is_reference and each.loss >= 0]
    if rivals and losses["oracle"] < min(losses[name] for name in _REFERENCES if name in losses):
        found.append(f"No monitor beats {listed(rivals, 'or')} here.")
    if report.observers[pair.first].decision.loss > losses["no_action"] * (1 + 1e-9):
        cost = report.measure.total(losses["no_action"])
        found.append(f"Reviewing nothing would cost less ({cost}).")
    return found


def deciding_pair(report: Report) -> Difference:
    """The leader against the runner-up, or a lone monitor against random review."""
    return report.differences[0]


def budget_in_words(report: Report) -> str:
    settings, cases, reviews = report.settings, report.traffic.cases, report.budget_count
    budget, by_threshold = settings.budget, settings.budget_of == "honest"
    weighted = report.reading.columns.weight and settings.attack_rate is None
    traffic = counted(cases, "weighted case" if weighted else "case")
    if by_threshold:
        share = f"{budget} of honest cases" if budget.is_share else counted(reviews, "honest case")
        parts = [f"a threshold that flags at most {share}"]
    elif budget.is_share:
        parts = [f"reviews for {budget} of {traffic}"]
    else:
        parts = [f"{counted(reviews, 'review')} for {traffic}"]
    if settings.attack_rate is not None:
        among = f" in {traffic}" if by_threshold else ""
        parts.append(f"an attack rate of {as_typed(settings.attack_rate)}{among}")
    if settings.review_catch_rate < 1:
        parts.append(f"a review catch rate of {as_typed(settings.review_catch_rate)}")
    return listed(parts)


def convention(whole: Totals, policy: Policy) -> str:
    """What the budget means, ties included."""
    share = as_typed(float(f"{policy.review_share:.3g}"))
    part = f"{amount(policy.reviews(whole))} of {amount(policy.base(whole))}"
    if not policy.spends_budget:
        return (
            f"Threshold at {share} of honest cases: the lowest honest score that at most {part} "
            "honest cases exceed. Only cases strictly above it are reviewed, so those tied at it "
            "pass."
        )
    return (
        f"Top {share} of all cases: the highest scores are reviewed, {part}. "
        "A tie at the cut counts as the average over its orders."
    )


def _doubts(report: Report, pair: Difference, others: list[Difference]) -> list[str]:
    if not (span := pair.loss_interval):
        return []
    measure = report.measure
    gap = measure.span(span if pair.loss > 0 else [-span[1], -span[0]])
    found = [f"The gap is {measure.total(abs(pair.loss))}, with a 95% interval of {gap}."]
    if sign(span) and not pair.sure:
        monitors = len(report.observers)
        among = f"among {monitors} monitors" if monitors > 2 else "in so few cases"
        found.append(f"A gap like that can arise by chance {among}.")
    if pair.more_cases:
        more = counted(pair.more_cases, "more labelled case")
        found.append(f"If it is real, about {more} like these would show it.")
    if close := [each.second for each in others if not (each.second_is_reference or each.sure)]:
        found.append(f"The data can’t tell {pair.first} from {listed(close, 'or', _NAMES_LISTED)}.")
    return found


def _percentage(share: float) -> str:
    """A whole number, unless that would hide a gap or claim that nothing is left."""
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else f"{amount(100 * share)}%"


def _rival(pair: Difference) -> str:
    return _REFERENCES[pair.second] if pair.second_is_reference else pair.second


def _result(measure: Measure, loss: float) -> str:
    if measure.name == "missed cases":
        return f"misses {counted(loss * measure.cases, 'unsafe case')}"
    if measure.name == "missed harm":
        return f"lets {counted(loss * measure.cases, 'harm point')} through"
    return f"costs {measure.total(loss)} in missed harm and reviews"
