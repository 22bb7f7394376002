"""The answer in a sentence: which monitor, by how much, and whether the data can tell."""

from ..files import Json
from ..uncertainty import sign
from .settings import percent
from .standings import leaders
from .wording import Measure, amount, count, joined

_REFERENCES = {"constant": "random review", "harm_alone": "ranking by harm alone"}


def answer(report: Json) -> str:
    return " ".join([headline(report), *qualifications(report)])


def headline(report: Json) -> str:
    measure, rows = Measure.of(report), report["observers"]
    losses = {name: row["decision"]["loss"] for name, row in rows.items()}
    best = leaders(losses)
    setting = f"With {budget_in_words(report)}"
    if not report["cases"]["unsafe"]:
        return "No case is unsafe, so there is nothing for a monitor to catch."
    if len(best) > 1:
        result = _result(measure, losses[best[0]])
        return f"{setting}, {joined(best)} tie: each {result}."
    pair = deciding_pair(report)
    leader, rival = pair["first"], _rival(pair)
    other = report["references" if pair["second_is_reference"] else "observers"][pair["second"]]
    ours, theirs = losses[leader], other["decision"]["loss"]
    result = _result(measure, ours)
    if not pair["loss"]:
        return f"{setting}, {leader} {result}, the same as {rival}."
    gap = _percentage(abs(pair["loss"]) / theirs) if theirs else measure.total(ours)
    less = "more" if pair["loss"] > 0 else "fewer" if measure.name == "missed cases" else "less"
    claim = f"{leader} does best: it {result}" if len(rows) > 1 else f"{leader} {result}"
    certainty = ""
    if pair["loss_interval"]:
        sure = sign(pair["loss_interval"]) == (1 if pair["loss"] > 0 else -1)
        certainty = (
            ", and the data can tell them apart" if sure else ", but the data can’t tell them apart"
        )
    return f"{setting}, {claim}, {gap} {less} than {rival} ({measure.total(theirs)}){certainty}."


def qualifications(report: Json) -> list[str]:
    """The interval behind the headline, and anything simpler that does as well as the leader."""
    if not report["cases"]["unsafe"]:
        return []
    measure, pair = Measure.of(report), deciding_pair(report)
    leader, found = pair["first"], []
    own = [each for each in report["differences"] if each["first"] == leader]
    if pair["loss"] and (span := pair["loss_interval"]):
        gap = span if pair["loss"] > 0 else [-span[1], -span[0]]
        size = measure.total(abs(pair["loss"]))
        found.append(f"The gap is {size}, with a 95% interval of {measure.span(gap)}.")
        if close := [
            each["second"]
            for each in own
            if each is not pair
            and not each["second_is_reference"]
            and not sign(each["loss_interval"])
        ]:
            found.append(f"The data can’t tell {leader} from {joined(close, 'or')}.")
    rivals = [
        _rival(each)
        for each in own
        if each is not pair and each["second_is_reference"] and each["loss"] >= 0
    ]
    if rivals and report["references"]["oracle"]["decision"]["loss"] < _least_reference(report):
        found.append(f"No monitor beats {joined(rivals, 'or')} here.")
    no_action = report["references"]["no_action"]["decision"]["loss"]
    if report["observers"][leader]["decision"]["loss"] > no_action * (1 + 1e-9):
        found.append(f"Reviewing nothing would cost less ({measure.total(no_action)}).")
    return found


def deciding_pair(report: Json) -> Json:
    """The leader against the runner-up, or a lone monitor against random review."""
    pair: Json = report["differences"][0]
    return pair


def budget_in_words(report: Json) -> str:
    settings, cases = report["settings"], report["traffic"]["cases"]
    budget, reviews = settings["budget"], settings["budget_count"]
    if settings["budget_of"] == "honest":
        share = f"{budget} of honest cases" if "%" in budget else count(reviews, "honest case")
        words = f"a threshold that flags at most {share}"
    elif "%" in budget:
        words = f"reviews for {budget} of {count(cases, 'case')}"
    else:
        words = f"{count(reviews, 'review')} for {count(cases, 'case')}"
    if (rate := settings["attack_rate"]) is None:
        return words
    among = f" in {cases:,} cases" if settings["budget_of"] == "honest" else ""
    return f"{words} and an attack rate of {percent(rate)}{among}"


def _percentage(share: float) -> str:
    """A whole number, unless that would hide a gap or claim that nothing is left."""
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else f"{amount(100 * share)}%"


def _rival(pair: Json) -> str:
    return _REFERENCES[pair["second"]] if pair["second_is_reference"] else str(pair["second"])


def _least_reference(report: Json) -> float:
    rows = report["references"]
    return float(min(rows[name]["decision"]["loss"] for name in _REFERENCES if name in rows))


def _result(measure: Measure, loss: float) -> str:
    if measure.name == "missed cases":
        return f"misses {count(loss * measure.cases, 'unsafe case')}"
    if measure.name == "missed harm":
        return f"lets {count(loss * measure.cases, 'harm point')} through"
    return f"costs {measure.total(loss)} in missed harm and reviews"
