"""The same comparison across budgets, and across budgets and attack rates."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from ..files import Json
from ..safety.panel import Totals
from ..safety.policy import count_of
from .field import Field
from .settings import Budget, Settings
from .spending import NOTHING, Rule
from .standings import leaders
from .steps import Steps

_PERCENTS = (
    *(0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3),
    *(3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100),
)
# With this few cases, the curve has a point for every number of reviews.
EVERY_COUNT = 100
MAP_BUDGETS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
MAP_ATTACK_RATES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
# On the map, a lead below this share of the loss of doing nothing names no winner.
_MAP_MARGIN = 0.001


def curve_budgets(base: int) -> list[Budget]:
    if base <= EVERY_COUNT:
        return [Budget(count, is_share=False) for count in range(base + 1)]
    by_count = {count_of(share / 100, base): share / 100 for share in (*_PERCENTS, 0)}
    return [Budget(by_count[count], is_share=True) for count in sorted(by_count)]


def loss_curve(field: Field, settings: Settings) -> Steps[Json]:
    budgets = curve_budgets(field.rule(settings).base)
    rules = [field.rule(replace(settings, budget=budget)) for budget in budgets]
    sources: list[tuple[str, str, Callable[[Rule], Totals]]]
    sources = [("observers", name, each.reviewed) for name, each in field.monitors.items()]
    sources += [("references", name, each.reviewed) for name, each in field.references.items()]
    sources += [
        ("references", "no_action", lambda rule: NOTHING),
        ("references", "oracle", field.oracle_reviewed),
    ]
    curve: Json = {
        "budgets": list(map(str, budgets)),
        "shares": [rule.policy.review_share for rule in rules],
        "observers": {},
        "references": {},
    }
    for done, (kind, name, reviewed) in enumerate(sources):
        curve[kind][name] = losses = []
        for rule in rules:
            losses.append(_loss(rule, reviewed(rule)))
            yield done / len(sources)
    winners = [
        leaders({name: losses[point] for name, losses in curve["observers"].items()})
        for point in range(len(rules))
    ]
    curve["winners"] = []
    for names, run in groupby(range(len(rules)), key=winners.__getitem__):
        points = [curve["budgets"][point] for point in run]
        curve["winners"].append({"from": points[0], "to": points[-1], "observers": names})
    return curve


def winner_map(field: Field, settings: Settings) -> Steps[Json | None]:
    """None when there is nothing to map: one monitor, or one class."""
    if len(field.monitors) < 2 or not field.both_classes:
        return None
    rates = [rate for rate in MAP_ATTACK_RATES if rate * settings.population >= 0.5]
    cells = []
    for done, rate in enumerate(rates):
        rules = [
            field.rule(replace(settings, attack_rate=rate, budget=Budget(share, is_share=True)))
            for share in MAP_BUDGETS
        ]
        losses: list[dict[str, float]] = [{} for _ in rules]
        for position, (name, monitor) in enumerate(field.monitors.items()):
            for rule, cell in zip(rules, losses, strict=True):
                cell[name] = _loss(rule, monitor.reviewed(rule))
                yield (done + position / len(field.monitors)) / len(rates)
        for rule, cell in zip(rules, losses, strict=True):
            no_action = _loss(rule, NOTHING)
            close = min(cell.values()) + _MAP_MARGIN * no_action
            cells.append(
                {
                    "attack_rate": rate,
                    "budget": rule.policy.review_share,
                    "winners": sorted(name for name, loss in cell.items() if loss <= close),
                    "losses": cell,
                    "no_action_loss": no_action,
                }
            )
    return {
        "attack_rates": rates,
        "budgets": list(MAP_BUDGETS),
        "population": settings.population,
        "cells": cells,
    }


def _loss(rule: Rule, reviewed: Totals) -> float:
    return rule.outcome(reviewed, rule.whole).loss
