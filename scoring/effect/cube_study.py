"""The first finding, tested on pools drawn from the whole IOI cube instead of the board's ten.

    python -m observerbench.scoring.effect.cube_study    # computes it again, and stores it

The rule:

- Take every mask of a size that the board's pools have, except the calibration masks. Shuffle them
  once, with seed 0, and cut them into pools as large as the board's. Drop the few that are left.
- Fit each observer on all the calibration masks, and let the board's own rule choose in each pool
  at each aim. A pool's loss is the mean over the aims.
- Compare the pairs in `PAIRS` by a paired 95% bootstrap over pools. A difference counts when its
  interval excludes zero.

The cube holds means over the test prompts, not each prompt's effect. So an interval covers the
choice of pools alone: the test prompts and the fits are held fixed.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from statistics import fmean

from ..core.trust import Drawn, Evidence
from ..core.uncertainty import RESAMPLES, SEED, draw_counts
from ..core.verdicts import gap_interval
from ..errors import InputError
from ..storage.codec import from_json, to_json
from ..storage.files import json_bytes, read_versioned, write_files
from ..tasks.catalogue import LEADERBOARDS, load_task
from ..tasks.effect.data import (
    CALIBRATION_PROMPTS,
    Edits,
    effect_targets,
    measurement_rows,
    query_rows,
)
from ..tasks.effect.decide import EffectPredictions, choice_loss, choose
from ..tasks.task import Task
from .baselines import DirectLoss, PerPrompt
from .head_observers import mean_effect_observers

STUDY_FORMAT = "observerbench.cube_study.v1"
STORED = LEADERBOARDS / "ioi_cube_study.json"
INPUTS = ("cube.csv", "calibration_measurements.csv", CALIBRATION_PROMPTS, "queries.csv")
PAIRS = (
    ("group-pairs", "additive"),  # does the more accurate model choose worse?
    ("pairwise", "direct-loss"),  # does predicting the mean choose worse than predicting the loss?
    ("direct-loss", "per-prompt"),
)


@dataclass(frozen=True)
class PoolDifference:
    """One measure of two observers, and the interval of the first minus the second."""

    first: float
    second: float
    interval: list[float]


@dataclass(frozen=True)
class CubeComparison:
    first: str
    second: str
    mae: PoolDifference | None  # None unless both predict effects
    loss: PoolDifference


@dataclass(frozen=True)
class CubeStudy:
    pools: int
    pool_size: int
    measurements: int
    no_action_loss: float
    oracle_loss: float
    comparisons: list[CubeComparison]  # in the order of PAIRS


def cube_study() -> CubeStudy:
    """The stored study, checked against the board that it was computed from."""
    stored = read_versioned(STORED, STUDY_FORMAT)
    if stored["files"] != _hashes(load_task("ioi_gpt2")):
        raise InputError(f"{STORED} is out of date. Run `python -m {__name__}`.")
    return from_json(CubeStudy, stored)


def compute_cube_study(task: Task) -> CubeStudy:
    """Apply the rule above to a task that has a cube and grouped heads."""
    edits, rows = cube_edits(task), measurement_rows(task, None)
    queries = [{"mask_bits": mask} for mask in edits.masks]
    predictions, errors = {}, {}
    for name, observer in mean_effect_observers(task.settings["heads"], ()).items():
        if any(name in pair for pair in PAIRS):
            observer.fit(rows)
            effects = observer.predict(queries)
            predictions[name] = EffectPredictions.from_effects(effects, edits.targets).misses
            errors[name] = [
                fmean(abs(effects[edit] - edits.effects[edit]) for edit in pool)
                for pool in edits.pools
            ]
    for name, predictor in (("direct-loss", DirectLoss()), ("per-prompt", PerPrompt())):
        predictor.fit(rows)
        predictions[name] = [predictor.predict_loss(queries, target) for target in edits.targets]
    losses = {name: _pool_losses(edits, misses) for name, misses in predictions.items()}
    return CubeStudy(
        pools=len(edits.pools),
        pool_size=len(edits.pools[0]),
        measurements=len(rows),
        no_action_loss=fmean(map(abs, edits.targets)),
        oracle_loss=fmean(_pool_losses(edits, edits.losses)),
        comparisons=[
            CubeComparison(
                one,
                other,
                _difference(errors[one], errors[other]) if {one, other} <= set(errors) else None,
                _difference(losses[one], losses[other]),
            )
            for one, other in PAIRS
        ],
    )


def cube_edits(task: Task) -> Edits:
    """The study's masks in their pools, with their effects and losses from the cube."""
    board, targets = query_rows(task), effect_targets(task)
    sizes, size = (
        {row["n_heads"] for row in board},
        len(board) // len({r["pool_id"] for r in board}),
    )
    seen = {row["mask_bits"] for row in measurement_rows(task, None)}
    cube = task.table("cube.csv").records(text=("mask_bits",))
    rows = [row for row in cube if row["n_heads"] in sizes and row["mask_bits"] not in seen]
    rows.sort(key=lambda row: row["mask_bits"])
    random.Random(SEED).shuffle(rows)
    masks = [row["mask_bits"] for row in rows]
    return Edits(
        ids=masks,
        masks=masks,
        pools=[range(at, at + size) for at in range(0, len(rows) - size + 1, size)],
        targets=targets,
        effects=[row["mean_effect"] for row in rows],
        losses=[[row[f"loss_{target:g}"] for row in rows] for target in targets],
        prompt_effects=(),
        clusters=(),
        ties_by_id=False,
    )


def _pool_losses(edits: Edits, misses: Sequence[Sequence[float]]) -> list[float]:
    return [
        fmean(choice_loss(edits, target, choice) for target, choice in enumerate(by_target))
        for by_target in zip(*choose(edits, misses), strict=True)
    ]


def _difference(first: Sequence[float], second: Sequence[float]) -> PoolDifference:
    counts = [taken for batch in draw_counts(len(first), RESAMPLES) for taken in batch.tolist()]
    one, other = (
        Drawn(fmean(values), [fmean(map(mul, taken, values)) for taken in counts])
        for values in (first, second)
    )
    interval = gap_interval(Evidence.of_mean(len(first)), one, other)
    return PoolDifference(fmean(first), fmean(second), interval or [])


def _hashes(task: Task) -> dict[str, str]:
    return {name: task.files[name] for name in INPUTS}


if __name__ == "__main__":
    ioi = load_task("ioi_gpt2")
    study = {"schema_version": STUDY_FORMAT, "files": _hashes(ioi)}
    study |= to_json(compute_cube_study(ioi))
    write_files(STORED.parent, {STORED.name: json_bytes(study)})
