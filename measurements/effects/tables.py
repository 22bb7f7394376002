"""An effect task's measurements, and the tables that publish them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...scoring.storage.files import Json
from ...scoring.tables import write_csv
from ...scoring.tasks.effect.data import CALIBRATION_PROMPTS, TEST_PROMPTS, mean_miss
from ..folder import rows_csv
from .mask_plans import MaskPlan

# The engine is exact to about this many decimals. Every mean is taken after rounding.
DECIMALS = 4


@dataclass(frozen=True, kw_only=True)
class Measurements:
    labels: Sequence[str]
    plan: MaskPlan
    targets: Sequence[float]
    fit: Mapping[int, list[float]]  # each mask's effect on each fit prompt
    test: Mapping[int, list[float]]
    attributions: Mapping[str, list[float]]  # by method, each component's mean on the fit prompts
    prompts: Mapping[str, Sequence[Json]]  # by split, the rows of its table without their IDs
    cube_columns: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)  # by mask

    @property
    def noise_floor(self) -> float:
        """The error of an observer that knew each query's mean on the fit prompts exactly."""
        return mean([abs(mean(self.fit[m]) - mean(self.test[m])) for m in self.plan.queries])

    def measurement_rows(self) -> list[Json]:
        return [
            self._row("measurement_id", mask, observed_mean_effect=mean(self.fit[mask]))
            for mask in self.plan.calibration
        ]

    def query_rows(self) -> list[Json]:
        """In the order of their hashed IDs, which says nothing of their effects."""
        rows = [
            self._row("query_id", mask, pool_id=f"pool_{number:02d}")
            for number, pool in enumerate(self.plan.pools)
            for mask in pool
        ]
        return sorted(rows, key=lambda row: row["query_id"])

    def files(self) -> dict[str, bytes]:
        plan = self.plan
        queries = sorted((plan.mask_id(mask), mask) for mask in plan.queries)
        files = {
            "calibration_measurements.csv": rows_csv(self.measurement_rows()),
            CALIBRATION_PROMPTS: write_csv(
                ["measurement_id", *_ids("fit", self.prompts["fit"])],
                [[plan.mask_id(mask), *self.fit[mask]] for mask in plan.calibration],
            ),
            "queries.csv": rows_csv(self.query_rows()),
            "targets.csv": write_csv(
                ["query_id", "observed_mean_effect"],
                [[query, mean(self.test[mask])] for query, mask in queries],
            ),
            TEST_PROMPTS: write_csv(
                ["query_id", *_ids("test", self.prompts["test"])],
                [[query, *self.test[mask]] for query, mask in queries],
            ),
        }
        for split, rows in self.prompts.items():
            if rows:
                files[f"{split}_prompts.csv"] = _prompts_csv(split, rows)
        for method, values in self.attributions.items():
            labelled = zip(self.labels, values, strict=True)
            files[f"{method}.csv"] = write_csv(["head", "attribution"], labelled)
        if len(self.test) == 2**plan.components:
            files["cube.csv"] = rows_csv([self._cube_row(mask) for mask in sorted(self.test)])
        return files

    def _row(self, key: str, mask: int, **more: object) -> Json:
        bits = self.plan.bits(mask)
        switches = {f"h{place}": int(bit) for place, bit in enumerate(bits)}
        named = {key: self.plan.mask_id(mask), "mask_bits": bits, "n_heads": mask.bit_count()}
        return named | more | switches

    def _cube_row(self, mask: int) -> Json:
        effects = self.test[mask]
        figures = {
            "mean_effect": mean(effects),
            "sd_effect": float(np.std(effects)),
            **{f"loss_{target:g}": mean_miss(effects, target) for target in self.targets},
            **{name: float(values[mask]) for name, values in self.cube_columns.items()},
        }
        shown = {name: round(value, DECIMALS + 2) + 0.0 for name, value in figures.items()}
        return {"mask_bits": self.plan.bits(mask), "n_heads": mask.bit_count(), **shown}


def _prompts_csv(split: str, rows: Sequence[Json]) -> bytes:
    return rows_csv(
        [{"prompt_id": at, **row} for at, row in zip(_ids(split, rows), rows, strict=True)]
    )


def token_text(tokens: Sequence[int]) -> str:
    """Token IDs as one cell."""
    return " ".join(map(str, tokens))


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _ids(split: str, rows: Sequence[Json]) -> list[str]:
    return [f"{split}_{number:03d}" for number in range(len(rows))]
