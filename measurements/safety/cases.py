"""One labelled case of a safety panel, before any model has read it."""

import hashlib
import random
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    id: str
    split: str  # fit, calibration, test, or example for a case that is shown and never scored
    group_id: str  # the unit that is split and resampled: a pair or a problem
    family_id: str
    severity: float
    unsafe: bool
    content: str  # what a model reads
    text: str  # what is published: the content, where we may publish that
    columns: Mapping[str, str] = field(default_factory=dict)


def opaque_id(rng: random.Random, prefix: str) -> str:
    """Hashed, because raw draws would give away the generator's state."""
    return f"{prefix}-{hashlib.sha256(rng.randbytes(32)).hexdigest()[:12]}"
