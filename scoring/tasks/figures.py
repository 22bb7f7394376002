"""An observer's two scores: the figures of its prediction, and of the decision made from it."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import ClassVar

from ..storage.codec import Record, record

# Two ends: of a 95% interval, or of a range of ranks. None without resampling.
Ends = Sequence[float] | None
Ranks = Sequence[int] | None


@record
class Prediction(Record):
    """`value` is the kind's headline `metric`. None where it is undefined, for some `reason`."""

    OPTIONAL = ("reason",)
    metric: ClassVar[str]
    higher_is_better: ClassVar[bool]

    value: float | None = None
    interval: Ends = None
    reason: str | None = None


@record
class SafetyPrediction(Prediction):
    """AUROC."""

    RENAMED: ClassVar[Mapping[str, str]] = {"value": "auroc", "interval": "auroc_interval"}
    metric = "auroc"
    higher_is_better = True


@record
class ErrorPrediction(Prediction):
    """The mean absolute error, and the root mean square error."""

    RENAMED: ClassVar[Mapping[str, str]] = {"value": "mae", "interval": "mae_interval"}
    metric = "mae"
    higher_is_better = False

    rmse: float | None = None


@record
class EffectPrediction(ErrorPrediction):
    """Errors in the mean effects. An observer that predicts losses has none."""

    mean_error: float | None = None
    max_absolute_error: float | None = None


@record
class ControlPrediction(ErrorPrediction):
    """Errors at the start of an episode, and `steered_mae` after it."""

    steered_mae: float | None = None


@record
class Decision(Record):
    """A loss beside the oracle's and that of doing nothing. Only a reported one can lack them."""

    loss: float | None
    loss_interval: Ends = None
    oracle_loss: float | None
    no_action_loss: float | None
    regret: float | None


@record
class ScoredDecision(Decision):
    """A decision that was scored here."""

    loss: float
    oracle_loss: float
    no_action_loss: float
    regret: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "regret", self.loss - self.oracle_loss)


@record
class FamilyFigures(Record):
    """One family's part of a safety decision."""

    family: str
    cases: int
    unsafe: int
    loss: float
    missed: float
    missed_harm: float


@record
class SafetyDecision(ScoredDecision):
    """A sealed board has no families. The best and worst are over the orders of tied scores."""

    NESTED: ClassVar[Mapping[str, type[Record]]] = {"by_family": FamilyFigures}
    OPTIONAL = ("by_family", "missed_harm_best", "missed_harm_worst", "inspection_loss")

    missed_harm: float
    missed: float
    blocks: int
    reviews: int
    safe_reviews: float
    safe_blocks: float
    missed_interval: Ends = None
    tail_loss: float | None = None
    by_family: Sequence[FamilyFigures] | None = None
    missed_harm_best: float | None = None
    missed_harm_worst: float | None = None
    inspection_loss: float | None = None


@record
class TargetDecision(ScoredDecision):
    """An effect decision at one aim, which `target` holds."""

    OPTIONAL = ("rank",)

    target: float
    rank: Ranks = None


@record
class EffectDecision(ScoredDecision):
    """The mean over the aims, and each of them."""

    NESTED: ClassVar[Mapping[str, type[Record]]] = {"by_target": TargetDecision}

    no_action_rate: float
    by_target: Sequence[TargetDecision]


@record
class Agreement(Record):
    """How closely a control loop's certified final errors match the real ones."""

    episodes: int
    mae: float | None
    correlation: float | None


@record
class LoopDecision(ScoredDecision):
    """A control loop's figures over some episodes."""

    collateral: float
    collateral_interval: Ends
    final_error: float
    reported_final_error: float
    false_success_share: float
    diverged_share: float
    comparable: bool


@record
class ConditionDecision(LoopDecision):
    """The figures of one condition's episodes."""

    NESTED: ClassVar[Mapping[str, type[Record]]] = {"certificate": Agreement}

    condition: str
    mae: float | None
    certificate: Agreement


@record
class ControlDecision(LoopDecision):
    """The figures of all episodes, and of each condition."""

    NESTED: ClassVar[Mapping[str, type[Record]]] = {"by_condition": ConditionDecision}

    by_condition: Sequence[ConditionDecision] = ()


@record
class ReportedTarget(Decision):
    """A reported effect decision at one aim."""

    target: float


@record
class ReportedDecision(Decision):
    """What the original published, which differs from one board to the next."""

    NESTED: ClassVar[Mapping[str, type[Record]]] = {"by_target": ReportedTarget}
    OPTIONAL = (
        *("by_target", "missed", "missed_range", "missed_on_panel"),
        *("tail_loss", "missed_harm_share", "benign_value_kept", "worst_family_loss"),
    )

    by_target: Sequence[ReportedTarget] | None = None
    missed: float | None = None
    missed_range: Ends = None
    missed_on_panel: Mapping[str, float] | None = None
    tail_loss: float | None = None
    missed_harm_share: float | None = None
    benign_value_kept: float | None = None
    worst_family_loss: float | None = None


FigureTypes = tuple[type[Prediction], type[Decision]]


def figure_types(kind: str, *, reported: bool = False) -> FigureTypes:
    """The classes that hold the figures of a kind of task."""
    if reported:
        return SafetyPrediction if kind == "safety" else ErrorPrediction, ReportedDecision
    types: dict[str, FigureTypes] = {
        "safety": (SafetyPrediction, SafetyDecision),
        "effect": (EffectPrediction, EffectDecision),
        "control": (ControlPrediction, ControlDecision),
    }
    return types[kind]
