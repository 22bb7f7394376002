"""Sentences about what a measured effect task shows, for the terminal and the board alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import words
from ..core.uncertainty import sign

if TYPE_CHECKING:
    from ..effect.findings import EffectFindings, Method
    from ..tasks.effect.noise import TooNoisy

MOST_LISTED = 3


def digits(found: "EffectFindings") -> int:
    """The decimals of every effect in the report."""
    return words.digits_for([one.interval for one in found.components])


def opening(found: "EffectFindings") -> str:
    top, places = found.components[0], digits(found)
    # Rounded first, so that the two differ by the effect as the table shows it.
    clean, effect = round(found.clean_margin, places), round(top.effect, places)
    before, after = words.number(clean, places), words.number(clean - effect, places)
    name = f"head {top.name}" if top.name[0].isdigit() else top.name
    close = [
        one.name
        for one in found.components[1:]
        if one.interval and max(map(abs, one.interval)) >= abs(top.effect)
    ]
    rivals = f" That of {words.listed(close, 'or', MOST_LISTED)} may be as large." if close else ""
    return (
        f"Switching off {name} has the largest effect: the right answer’s lead over the wrong one "
        f"{'falls' if top.effect > 0 else 'rises'} from {before} to {after}.{rivals} "
        + _sides(found)
    )


def _sides(found: "EffectFindings") -> str:
    if found.components[0].interval is None:
        return "There are too few groups of prompts for intervals."
    signs = [sign(one.interval) for one in found.components]
    if not any(signs):
        return f"But these prompts can’t tell any {found.noun}’s effect from zero."
    phrases = {
        1: ("supports the right answer", "support the right answer"),
        -1: ("works against the right answer", "work against the right answer"),
        0: ("has no clear effect", "have no clear effect"),
    }
    if len(set(signs)) == 1:
        return f"Each of the {len(signs)} {found.noun}s {phrases[signs[0]][0]}."
    counts = [words.counted(signs.count(side), *phrases[side]) for side in phrases if side in signs]
    return f"Of the {len(signs)} {found.noun}s, {words.listed(counts)}."


def columns(found: "EffectFindings") -> dict[str, list[str]]:
    """The table of components, column by column."""
    places, rows = digits(found), found.components
    table = {
        found.noun.capitalize(): [one.name for one in rows],
        "Effect": [words.number(one.effect, places) for one in rows],
        "95% interval": [words.span(one.interval, places) or words.UNDEFINED for one in rows],
        "Attribution": [words.number(one.attribution, places) for one in rows],
    }
    if rows[0].on_test is not None:
        table["Test prompts"] = [words.number(one.on_test, places) for one in rows]
    return table


def key(found: "EffectFindings") -> str:
    again = ""
    if found.components[0].on_test is not None:
        again = " The last column measures the effect again, on the test prompts."
    return (
        "A head is named by its layer, a dot and its number in that layer. "
        f"An effect is how far the lead falls when one {found.noun} is switched off, averaged over "
        f"the {found.fit_prompts:,} fit prompts. Attribution is what attribution patching "
        f"estimates for it from gradients.{again}"
    )


def sections(found: "EffectFindings") -> dict[str, str]:
    """A paragraph under each heading."""
    return {
        "Interactions": _interactions(found),
        "Attribution against measurement": _attribution(found) + _attribution_summed(found),
        "Which method to trust": _trust(found),
    }


def no_ranks(noisy: "TooNoisy") -> str:
    remedy = "These observers predict alike, so more prompts may not separate them."
    if noisy.needed:
        remedy = f"Ranks would take about {noisy.needed:,} prompts; there are {noisy.prompts:,}."
    return (
        f"The observers are not ranked. An effect differs by {words.short(noisy.noise)} on average "
        "between the fit and the test prompts, and that noise swamps the gap of "
        f"{words.short(noisy.gap)} between the best observer’s error and a typical one’s. {remedy}"
    )


def _interactions(found: "EffectFindings") -> str:
    if found.interactions is None:
        return f"With this many {found.noun}s, not every pair was measured."
    if not found.interactions:
        return "No pair interacts much: the effect of any two is close to the sum of their own."
    first, *others = (
        (
            words.listed(pair.names),
            *(words.number(x, digits(found)) for x in (pair.together, pair.added_up)),
        )
        for pair in found.interactions
    )
    text = (
        "On the test prompts, switching off {} together has an effect of {}, where their single "
        "effects add up to {}.".format(*first)
    )
    if others:
        listed = words.listed(["{} ({} against {})".format(*pair) for pair in others], "and then")
        text += f" Next come {listed}."
    return text


def _attribution(found: "EffectFindings") -> str:
    wrong, places = found.misattributed, digits(found)
    if not wrong:
        return f"Attribution patching is not clearly wrong about any single {found.noun}."
    worst = wrong[0]
    text = (
        f"Attribution patching misjudges {words.listed([one.name for one in wrong], most=6)}. For "
        f"{worst.name if len(wrong) > 1 else 'that ' + found.noun} it estimates "
        f"{words.number(worst.attribution, places)}, and the measured effect is "
        f"{words.number(worst.effect, places)}."
    )
    turned = [one.name for one in wrong if sign(one.interval) * one.attribution < 0]
    return text + (f" It gets even the sign of {words.listed(turned)} wrong." if turned else "")


def _attribution_summed(found: "EffectFindings") -> str:
    # On a noisy board, its error would be mostly the noise.
    if not (found.methods and found.methods.attribution) or found.methods.too_noisy:
        return ""
    return (
        f" Added up over an edit of several {found.noun}s, it is off by "
        f"{words.short(found.methods.attribution.error)} on average."
    )


def _trust(found: "EffectFindings") -> str:
    methods = found.methods
    if methods is None:
        return "No observer on this board predicts effects."

    def titles(some: Sequence["Method"]) -> str:
        return words.listed([f"“{one.title}”" for one in some], most=MOST_LISTED)

    if methods.too_noisy:
        worse = titles(methods.beyond_noise[::-1])
        return no_ranks(methods.too_noisy) + (f" Even so, don’t rely on {worse}." if worse else "")
    best, internal = methods.best, methods.best_from_internals
    if best.error >= methods.typical_effect:
        return "No observer predicts better than a guess of no effect, so measure each edit."
    text = (
        f"To predict what an edit will do, use {best.title}. It is off by "
        f"{words.short(best.error)} on average, where a typical edit has an effect of "
        f"{words.short(methods.typical_effect)}."
    )
    if methods.as_good:
        text += f" The data can’t tell it from {titles(methods.as_good)}."
    if internal and internal != best:
        text += (
            f" The best method that reads the model’s internals, {internal.title}, is off by "
            f"{words.short(internal.error)}."
        )
    return text
