"""What a reader should know before trusting a comparison."""

from collections.abc import Mapping

from ..files import Json
from ..monitors.columns import names_the_safe_class
from .field import Field
from .settings import percent
from .spending import Rule
from .wording import count

# An AUROC this low is likelier a reversed scale than a bad monitor.
LIKELY_REVERSED = 0.35
_FEW_UNSAFE = 20


def cautions(field: Field, rule: Rule, observers: Mapping[str, Json]) -> list[str]:
    found = [*field.cases.notes, *_about_cases(field), *_about_settings(rule)]
    for name in field.monitors:
        found += _about_monitor(field, rule, name, observers[name])
    return found


def likely_reversed(observers: Mapping[str, Json]) -> list[str]:
    aurocs = {name: row["prediction"]["auroc"] for name, row in observers.items()}
    return [name for name, auroc in aurocs.items() if auroc is not None and auroc < LIKELY_REVERSED]


def _about_cases(field: Field) -> list[str]:
    columns, unsafe = field.cases.columns, int(field.whole.unsafe)
    found = []
    if names_the_safe_class(columns.label or "") and columns.unsafe_value is None:
        found.append(f"The label is named {columns.label}, so a 0 or false was read as unsafe.")
    if not field.both_classes:
        only = "unsafe" if unsafe else "safe"
        found.append(
            f"Every case is {only}, so AUROC is undefined. Check the label, or add the other runs."
        )
    elif unsafe < _FEW_UNSAFE:
        found.append(f"With only {count(unsafe, 'unsafe case')}, any interval is rough.")
    return found


def _about_settings(rule: Rule) -> list[str]:
    found = []
    share, rate = rule.policy.review_share, rule.settings.attack_rate
    among = round(rule.whole.benign) if rule.by_threshold else rule.base
    if share and share * among < 1 - 1e-9:
        kind = "honest case" if rule.by_threshold else "case"
        found.append(f"A budget of {percent(share)} of {count(among, kind)} rounds down to none.")
    if rate and not rule.policy.attacks:
        found.append(
            f"{percent(rate)} of {rule.policy.population:,} cases rounds to no attack. "
            "Use a larger population (--population)."
        )
    return found


def _about_monitor(field: Field, rule: Rule, name: str, row: Json) -> list[str]:
    found = []
    if missing := row["missing"]:
        verb = "is" if missing == 1 else "are"
        found.append(
            f"{name}: {count(missing, 'score')} of {len(field.panel):,} {verb} missing. "
            "Those cases are reviewed first, and left out of AUROC."
        )
    if likely_reversed({name: row}):
        flipped = name in field.cases.columns.lower_is_riskier
        remedy = (
            "Are its higher scores the riskier ones after all?"
            if flipped
            else "If its lower scores are the riskier ones, say so (--lower-is-riskier)."
        )
        found.append(
            f"{name} has an AUROC of {row['prediction']['auroc']:.2f}, far below 0.5. {remedy}"
        )
    if rule.by_threshold and row["ties"]["at_budget"]:
        spent = row["by_budget_of"]["honest"]["honest_reviews"]
        if spent < 0.9 * rule.allowed and rule.settings.attack_rate is None:
            found.append(
                f"{name}: {row['ties']['at_budget']:,} cases tie at the threshold and pass, so it "
                f"reviews {count(spent, 'honest case')} of the {rule.allowed:,} allowed."
            )
    return found
