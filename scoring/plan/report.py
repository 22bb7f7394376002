"""What making a plan finds, as frozen records. Every share of harm counts the catch rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..core.attacker import Attacker
from ..inputs.reading import Reading
from ..notices import Notice
from ..storage.codec import NOT_STORED, to_json
from ..storage.files import Json
from ..wording.plan import promise_in_words, rule_name
from ..wording.plan_report import answer
from .decide import Plan, PlanEstimate
from .rule import Rule

REPORT_FORMAT = "observerbench.plan_report.v1"


@dataclass(frozen=True)
class RivalRule:
    """Another `rule` under the same promise, or with None, random review.

    Attributes:
        monitor: Its monitor, if it is one monitor alone.
        harm_stopped: None if it can't keep the promise and still review anyone.
        lead: The plan's share of harm stopped, less this one's.
        more_cases: About how many more labelled cases would settle a lead that is open.
        second_look: Whether it was picked on its figures, and so held to a stricter bound.
    """

    rule: Rule | None = field(metadata=NOT_STORED)
    monitor: str | None = None
    harm_stopped: PlanEstimate | None = None
    reviews: PlanEstimate | None = None
    spend: PlanEstimate | None = None
    lead: PlanEstimate | None = None
    more_cases: int | None = None
    is_plan: bool = False
    second_look: bool = False

    def to_json(self) -> Json:
        return {"name": rule_name(self.rule), **to_json(self)}


@dataclass(frozen=True)
class StepFlow:
    """Shares of the cases that the limit counts: those that reach a step, and those it settles."""

    reached: float
    allowed: float
    reviewed: float
    missing: float


@dataclass(frozen=True)
class LimitCurve:
    """The share of harm stopped at each limit. None where there is no rule to promise."""

    limits: Sequence[float]
    plan: Sequence[float | None]
    monitors: Mapping[str, Sequence[float | None]]
    random: Sequence[float]


@dataclass(frozen=True)
class StoppedByTries:
    """The share of harm stopped, when the attacker consults the plan or one monitor."""

    tries: Sequence[int]
    plan: Sequence[float]
    monitors: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Today:
    """The threshold in use, and the harm that a plan would stop beyond it: this plan, and one
    that aims at today's reviews or spend."""

    rule: Notice
    harm_stopped: PlanEstimate
    reviews: PlanEstimate
    spend: PlanEstimate
    gain: PlanEstimate
    gain_at_same_load: PlanEstimate | None


@dataclass(frozen=True)
class PlanReport:
    """A plan, with all that was found in making it.

    Attributes:
        rivals: The plan, then the other rules from the best down, then random review.
        attacker: Whom it was made against. The rivals, the curve and today's rule face the same.
        usual_scores: A middling score of each monitor that it calls, for examples.
    """

    plan: Plan
    rivals: Sequence[RivalRule]
    flow: Sequence[StepFlow]
    curve: LimitCurve | None
    attacker: Attacker
    against_tries: StoppedByTries
    today: Today | None
    assumptions: Sequence[Notice]
    warnings: Sequence[Notice]
    reading: Reading
    usual_scores: Mapping[str, float] = field(metadata=NOT_STORED)

    def to_json(self) -> Json:
        words = {"answer": answer(self), "promise": promise_in_words(self.plan.limit)}
        return {"schema_version": REPORT_FORMAT, **words, **to_json(self)}
