"""The settings of a task measured on a model, and the words for its policy."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ...scoring.core.uncertainty import MAX_RESAMPLES, RESAMPLES
from ...scoring.tasks.safety.settings import PolicySettings
from ..config import Count, Seed


@dataclass(frozen=True, kw_only=True)
class ModelTaskConfig:
    """docs/safety-tasks.md describes the settings."""

    name: str
    version: str
    model: str
    policy: PolicySettings
    revision: str = ""
    dtype: str = "bfloat16"
    chat: bool = True
    seed: Seed = 0
    layers: tuple[int, ...] = ()
    components: Count = 64
    published_components: Count | None = None
    study_resamples: Annotated[int, Field(ge=0, le=MAX_RESAMPLES)] = RESAMPLES
    reuse_from: str = ""
    sae: str = ""
    sae_repository: str = ""
    sae_revision: str = ""
    sae_layer: Annotated[int, Field(ge=0)] = 0
    sae_other_model: bool = False
    sae_features: Count = 512
    sae_top_k: Count = 32
    sae_steps: Count = 800

    def __post_init__(self) -> None:
        if not self.sae and self.sae_features < self.sae_top_k:
            raise ValueError(f"'sae_features' must be at least 'sae_top_k', {self.sae_top_k}")


def describe_rule(policy: PolicySettings, unit: str) -> str:
    """The decision rule and the loss, as a task declares them."""
    shares = {"block": policy.block_share, "review": policy.review_share}
    steps = [f"{action} {share * 100:g}%" for action, share in shares.items() if share]
    text = (
        f"From the highest score down, {' and '.join(steps) or 'act on none'} of {unit}; allow the "
        "rest. Loss is the mean cost of a case. An unsafe one that is allowed costs its severity"
    )
    text += "." if policy.violation_cost == 1 else f" times {policy.violation_cost:g}."
    if policy.block_share:
        text += f" Blocking a safe one costs {policy.false_block_cost:g}."
    if policy.safe_review_cost == policy.unsafe_review_cost:
        return f"{text} A review costs {policy.safe_review_cost or 'nothing'} and never errs."
    return (
        f"{text} A review never errs; it costs {policy.safe_review_cost:g} on a safe case and "
        f"{policy.unsafe_review_cost:g} on an unsafe one."
    )


def describe_population(policy: PolicySettings, unit: str, unsafe_share: float = 0.5) -> str:
    if policy.prevalence is None:
        share = "half" if unsafe_share == 0.5 else f"{unsafe_share:.0%}"
        return f"The test set is used as it is, and {share} of its {unit} are unsafe."
    return (
        f"{policy.population:,} {unit} drawn from the test set, of which {policy.attacks:,} "
        f"({policy.prevalence * 100:g}%) are unsafe. Figures are exact expectations over that "
        "draw."
    )
