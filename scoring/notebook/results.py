"""How a scored observer and a comparison of monitors look in a notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..storage.files import Json
from ..tasks.kinds import NO_ACTION, ORACLE, REFERENCE_TITLES
from ..tasks.results import DecisionFigures, PredictionFigures, Row, read_result
from ..wording.tasks import among_baselines
from .display import NotebookResult, interval_plot, with_ends

YOURS = "(yours)"
LOSS_AXIS = "Decision: loss, lower is better"


def prediction_axis(metric: str, higher_is_better: bool) -> str:
    return f"Prediction: {metric.upper()}, {'higher' if higher_is_better else 'lower'} is better"


class ScoreResult(NotebookResult):
    """What `score --json` prints. Its table places the observer among the board's entries."""

    entries: Sequence[Row[DecisionFigures]] = ()

    def caption(self) -> str:
        result = read_result(self)
        return f"{result.observer or 'Your observer'} on {result.task}. {among_baselines(result)}"

    def table_rows(self) -> Mapping[str, Json]:
        result = read_result(self)
        others = {
            row.observer: _figures(row.prediction, row.decision) | {"access": row.access}
            for row in self.entries
        }
        losses = {ORACLE: result.decision.oracle_loss, NO_ACTION: result.decision.no_action_loss}
        references = {
            REFERENCE_TITLES[name]: {"loss": loss, "reference": True}
            for name, loss in losses.items()
        }
        return {YOURS: _figures(result.prediction, result.decision), **others, **references}

    def plot(self) -> Any:
        metric = (prediction := read_result(self).prediction).metric
        panels = {metric: prediction_axis(metric, prediction.higher_is_better), "loss": LOSS_AXIS}
        return interval_plot(self.table_rows(), panels, self.caption(), YOURS)


class ComparisonResult(NotebookResult):
    """What `compare --json` prints. Its table has a row for each monitor and reference."""

    def caption(self) -> str:
        return str(self["answer"])

    def table_rows(self) -> Mapping[str, Json]:
        rows = {}
        for part in ("observers", "references"):
            for name, row in sorted(
                self[part].items(), key=lambda pair: pair[1]["decision"]["loss"]
            ):
                prediction, decision = row["prediction"], row["decision"]
                best, worst = row.get("rank") or (None, None)
                rows[f"{name} (reference)" if name in rows else name] = {
                    **with_ends("auroc", prediction["auroc"], prediction.get("auroc_interval")),
                    **with_ends("loss", decision["loss"], decision.get("loss_interval")),
                    **{key: decision[key] for key in ("missed", "missed_harm", "reviews")},
                    "rank_best": best,
                    "rank_worst": worst,
                    "reference": part == "references",
                }
        return rows

    def plot(self) -> Any:
        panels = {"auroc": prediction_axis("auroc", True), "loss": LOSS_AXIS}
        lines = {"oracle": REFERENCE_TITLES[ORACLE], "no_action": REFERENCE_TITLES[NO_ACTION]}
        rows = {}
        for name, row in self.table_rows().items():
            if row["reference"] and name not in lines:
                rows[f"({name.replace('_', ' ')})"] = row | {"reference": False}
            else:
                rows[lines[name] if row["reference"] else name] = row
        return interval_plot(rows, panels, self.caption())


def _figures(prediction: PredictionFigures, decision: DecisionFigures) -> Json:
    return {
        **with_ends(prediction.metric, prediction.value, prediction.interval),
        **with_ends("loss", decision.loss, decision.loss_interval),
        "regret": decision.regret,
        "reference": False,
    }
