"""The tables and entries that every control task's folder holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from ...scoring.storage.files import Json
from ...scoring.tasks.control.design import (
    EPISODES,
    MEASUREMENTS,
    ORACLE_FILE,
    SYSTEMS,
    ControlDesign,
)
from ...scoring.tasks.control.running import VECTORS, Systems, run_sensor, steer
from ...scoring.tasks.control.sensors import Gradients, OracleSensor
from ...scoring.tasks.control.trajectories import trajectories_csv
from ..folder import EntryDraft, rows_csv
from ..resumable import progress_bar
from .baselines import Baseline


def settings(design: ControlDesign, **more: object) -> Json:
    return {
        "system": design.system,
        "edit_rule": asdict(design.rule),
        "tolerance": design.tolerance,
        "conditions": [asdict(condition) for condition in design.conditions],
        **more,
    }


def records_csv(records: Sequence[Json]) -> bytes:
    """A table of the records, with `state` and `gradient` spread over a column a number."""
    spread = [
        {
            **{name: value for name, value in record.items() if name not in VECTORS},
            **{
                f"{name}_{index:02d}": number
                for name in VECTORS
                for index, number in enumerate(record.get(name, ()))
            },
        }
        for record in records
    ]
    return rows_csv(spread)


def measurements_file(rows: Mapping[str, Sequence[Json]]) -> dict[str, bytes]:
    records = [{"system_id": system_id, **row} for system_id in rows for row in rows[system_id]]
    return {MEASUREMENTS: records_csv(records)}


def design_files(
    design: ControlDesign,
    described: Sequence[Json],
    systems: Systems,
    gradients: Callable[[str], Gradients],
) -> dict[str, bytes]:
    """The episodes, the systems and the oracle's trajectories."""
    oracle = run_sensor(
        design, systems, lambda system_id, system: OracleSensor(system, gradients(system_id))
    )
    return {
        EPISODES: records_csv([asdict(episode) for episode in design.episodes]),
        SYSTEMS: records_csv(described),
        ORACLE_FILE: trajectories_csv(oracle),
    }


def entries(
    design: ControlDesign, systems: Systems, baselines: Sequence[Baseline]
) -> list[EntryDraft]:
    with progress_bar() as progress:
        return [
            EntryDraft(baseline.card, {None: trajectories_csv(steer(design, systems, baseline))})
            for baseline in progress.track(baselines, description="Baselines")
        ]
