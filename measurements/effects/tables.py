"""An effect task's measurements, and the tables that publish them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...scoring.effect.data import CALIBRATION_PROMPTS, TEST_PROMPTS, mean_miss
from ...scoring.files import Json
from ...scoring.tables import write_csv
from ..ablation.terms import Floats
from .design import Design

# The engine is exact to about this many decimals. Every mean is taken after rounding.
DECIMALS = 4


@dataclass(frozen=True)
class Measured:
    heads: Sequence[str]
    design: Design
    targets: Sequence[float]
    fit_masks: Sequence[int]
    fit_effects: Floats  # [fit prompts, fit_masks]
    test_effects: Floats  # [test prompts, every mask]
    attributions: Floats  # [fit prompts, heads]
    fit_prompts: Sequence[Json]  # rows of fit_prompts.csv, without their IDs
    test_prompts: Sequence[Json]
    cube_columns: Mapping[str, Floats] = field(default_factory=dict)  # a value for every mask

    @cached_property
    def fit(self) -> dict[int, list[float]]:
        return dict(zip(self.fit_masks, rounded(self.fit_effects.T), strict=True))

    @cached_property
    def test(self) -> list[list[float]]:
        return rounded(self.test_effects.T)

    @property
    def head_attributions(self) -> list[float]:
        return [_mean(values) for values in rounded(self.attributions.T)]

    @property
    def noise_floor(self) -> float:
        """The error of an observer that knew each query's mean on the fit prompts exactly."""
        queries = self.design.queries
        return _mean([abs(_mean(self.fit[mask]) - _mean(self.test[mask])) for mask in queries])

    def measurement_rows(self) -> list[Json]:
        return [
            self._row("measurement_id", mask, observed_mean_effect=_mean(self.fit[mask]))
            for mask in self.design.calibration
        ]

    def query_rows(self) -> list[Json]:
        """In the order of their hashed IDs, which says nothing of their effects."""
        rows = [
            self._row("query_id", mask, pool_id=f"pool_{number:02d}")
            for number, pool in enumerate(self.design.pools)
            for mask in pool
        ]
        return sorted(rows, key=lambda row: row["query_id"])

    def files(self) -> dict[str, bytes]:
        design = self.design
        fit, test = _numbered("fit", self.fit_prompts), _numbered("test", self.test_prompts)
        queries = sorted((design.mask_id(mask), mask) for mask in design.queries)
        return {
            "calibration_measurements.csv": _csv(self.measurement_rows()),
            CALIBRATION_PROMPTS: write_csv(
                ["measurement_id", *(row["prompt_id"] for row in fit)],
                [[design.mask_id(mask), *self.fit[mask]] for mask in design.calibration],
            ),
            "fit_prompts.csv": _csv(fit),
            "attributions.csv": write_csv(
                ["head", "attribution"], list(zip(self.heads, self.head_attributions, strict=True))
            ),
            "queries.csv": _csv(self.query_rows()),
            "targets.csv": write_csv(
                ["query_id", "observed_mean_effect"],
                [[query, _mean(self.test[mask])] for query, mask in queries],
            ),
            TEST_PROMPTS: write_csv(
                ["query_id", *(row["prompt_id"] for row in test)],
                [[query, *self.test[mask]] for query, mask in queries],
            ),
            "test_prompts.csv": _csv(test),
            "cube.csv": _csv([self._cube_row(mask) for mask in range(len(self.test))]),
        }

    def _row(self, key: str, mask: int, **more: object) -> Json:
        bits = self.design.bits(mask)
        switches = {f"h{place}": int(bit) for place, bit in enumerate(bits)}
        named = {key: self.design.mask_id(mask), "mask_bits": bits, "n_heads": mask.bit_count()}
        return named | more | switches

    def _cube_row(self, mask: int) -> Json:
        effects = self.test[mask]
        figures = {
            "mean_effect": _mean(effects),
            "sd_effect": float(np.std(effects)),
            **{f"loss_{target:g}": mean_miss(effects, target) for target in self.targets},
            **{name: float(values[mask]) for name, values in self.cube_columns.items()},
        }
        shown = {name: round(value, DECIMALS + 2) + 0.0 for name, value in figures.items()}
        return {"mask_bits": self.design.bits(mask), "n_heads": mask.bit_count(), **shown}


def rounded(values: Floats) -> list[list[float]]:
    rows: list[list[float]] = (values.astype(np.float64).round(DECIMALS) + 0.0).tolist()  # no -0.0
    return rows


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _numbered(split: str, rows: Sequence[Json]) -> list[Json]:
    return [{"prompt_id": f"{split}_{number:03d}", **row} for number, row in enumerate(rows)]


def _csv(rows: Sequence[Json]) -> bytes:
    return write_csv(list(rows[0]), [list(row.values()) for row in rows])
