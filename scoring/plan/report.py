"""What making a plan finds, as frozen records. Every share of harm counts the catch rate."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from ..inputs import Reading
from ..storage.files import Json
from .deployed import Plan
from .figures import Estimate
from .wording import promise_in_words

REPORT_FORMAT = "observerbench.plan_report.v1"


@dataclass(frozen=True)
class Rival:
    """Another rule under the same promise.

    Attributes:
        name: What it is.
        monitor: Its monitor, if it is one monitor alone.
        harm_stopped: None if it can't keep the promise and still review anyone.
        lead: The plan's share of harm stopped, less this one's. None for the plan itself.
        more_cases: About how many more labelled cases would settle a lead that is open.
    """

    name: str
    monitor: str | None = None
    harm_stopped: Estimate | None = None
    reviews: Estimate | None = None
    spend: Estimate | None = None
    lead: Estimate | None = None
    more_cases: int | None = None
    is_plan: bool = False


@dataclass(frozen=True)
class StepFlow:
    """Shares of the cases that the limit counts: those that reach a step, and those it settles."""

    reached: float
    allowed: float
    reviewed: float
    missing: float


@dataclass(frozen=True)
class Curve:
    """The share of harm stopped at each limit. None where there is no rule to promise."""

    limits: Sequence[float]
    plan: Sequence[float | None]
    monitors: Mapping[str, Sequence[float | None]]
    random: Sequence[float]


@dataclass(frozen=True)
class Today:
    """The threshold in use, and what the plan would gain.

    Attributes:
        gain: The plan's share of harm stopped, less today's.
        gain_at_same_load: The same for a plan that aims at today's reviews or spend.
    """

    rule: str
    harm_stopped: Estimate
    reviews: Estimate
    spend: Estimate
    gain: Estimate
    gain_at_same_load: Estimate | None


@dataclass(frozen=True)
class PlanReport:
    """A plan, with all that was found in making it.

    Attributes:
        no_plan: Why the plan reviews nobody, if that is so. `answer` includes it.
        rivals: The plan, then the other rules from the best down, then random review.
        usual_scores: A middling score of each monitor that it calls, for examples.
    """

    plan: Plan
    answer: str
    no_plan: str | None
    rivals: Sequence[Rival]
    flow: Sequence[StepFlow]
    assumptions: Sequence[str]
    warnings: Sequence[str]
    reading: Reading
    usual_scores: Mapping[str, float]
    today: Today | None = None
    curve: Curve | None = None

    def to_json(self) -> Json:
        return {
            "schema_version": REPORT_FORMAT,
            "answer": self.answer,
            "promise": promise_in_words(self.plan.limit),
            "plan": self.plan.to_json(),
            "rivals": list(map(asdict, self.rivals)),
            "flow": list(map(asdict, self.flow)),
            "curve": self.curve and asdict(self.curve),
            "today": self.today and asdict(self.today),
            "assumptions": list(self.assumptions),
            "warnings": list(self.warnings),
            "reading": self.reading.to_json(),
        }
