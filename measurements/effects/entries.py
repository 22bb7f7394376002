"""The baselines of an effect board: their cards, and their predictions at each budget."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...scoring.effect.baselines import DirectLoss, PerPrompt
from ...scoring.effect.head_observers import Attribution, mean_effect_observers
from ...scoring.effect.simple_rules import SimpleRule
from ...scoring.storage.files import Json
from ...scoring.tasks.cards import make_card
from ...scoring.tasks.effect.data import effect_targets, measurement_rows
from ...scoring.tasks.predictions import effects_csv, losses_csv
from ...scoring.tasks.task import Task
from ..folder import EntryDraft
from .cards import CARDS

# The entries that add up one estimate a component, by the engine's method that makes it.
SUMMED = {"direct_attributions": "direct-logit", "integrated_gradients": "integrated-gradients"}
HEAD_LABEL = re.compile(r"(\w:)?\d+\.\d+")


@dataclass(frozen=True)
class FitData:
    """All that the baselines see of a task, besides the queries' masks."""

    labels: Sequence[str]
    targets: Sequence[float]
    measurements: Sequence[Json]  # the calibration rows, with `prompt_effects`
    attributions: Mapping[str, Sequence[float]]  # by the engine's method
    ablation: str

    @classmethod
    def stored(cls, task: Task) -> "FitData":
        """Read back from a task's folder, so that baselines can be added without its model."""
        attributions = {
            method: task.table(f"{method}.csv").numbers("attribution")
            for method in ("attributions", *SUMMED)
            if f"{method}.csv" in task.files
        }
        rows, ablation = measurement_rows(task, None), task.settings.get("ablation", "mean")
        return cls(task.settings["heads"], effect_targets(task), rows, attributions, ablation)


def baseline_entries(
    data: FitData, queries: Sequence[Json], budgets: Sequence[int]
) -> list[EntryDraft]:
    """Fit each baseline at each budget. No model is needed, and nothing is tuned on a query."""
    ids = [query["query_id"] for query in queries]
    files: dict[str, dict[int | None, bytes]] = {}
    rules = []
    for budget in budgets:
        rows = data.measurements[:budget]
        observers = mean_effect_observers(data.labels, data.attributions["attributions"])
        for method, name in SUMMED.items():
            if method in data.attributions:
                observers[name] = Attribution(data.attributions[method], calibrated=False)
        for name, observer in observers.items():
            observer.fit(rows)
            predicted = dict(zip(ids, observer.predict(queries), strict=True))
            files.setdefault(name, {})[budget] = effects_csv(predicted)
        simple = SimpleRule(data.targets)
        of_loss: dict[str, DirectLoss | PerPrompt | SimpleRule] = {
            "direct-loss": DirectLoss(),
            "per-prompt": PerPrompt(),
            "simple-rule": simple,
        }
        for name, predictor in of_loss.items():
            predictor.fit(rows)
            losses = {
                (query, target): loss
                for target in data.targets
                for query, loss in zip(ids, predictor.predict_loss(queries, target), strict=True)
            }
            files.setdefault(name, {})[budget] = losses_csv(losses)
        rules.append(f"{simple.chosen} at {budget}")
    words = {
        "head": component_word(data.labels),
        "value": "reference mean" if data.ablation == "mean" else "replacement",
        "rules": ", ".join(rules),
    }
    return [EntryDraft(_card(name, words), predictions) for name, predictions in files.items()]


def component_word(labels: Sequence[str]) -> str:
    """What a task with these components calls one of them."""
    return "head" if all(map(HEAD_LABEL.fullmatch, labels)) else "component"


def _card(name: str, words: Mapping[str, str]) -> Json:
    about = CARDS[name]
    return make_card(
        "effect",
        name,
        title=about.title,
        family=about.family,
        access="internals" if about.family == "attribution" else "outputs",
        reads=about.reads.format_map(words),
        fit=about.fit.format_map(words),
        implementation=f"observerbench.scoring.effect.{about.implementation}",
        failure_modes=[about.failure_mode.format_map(words)],
    )
