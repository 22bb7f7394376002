"""Long runs: saved in parts so that they resume, shared between processes, and shown as a bar."""

import atexit
import io
import json
import os
import sys
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from ..scoring.storage.files import sha256, write_files

# Part of every saved part's name, so that a part in another format is never read.
WORK_FORMAT = "observerbench.work.v1"
TRIAL_SECONDS = 0.5

Item = TypeVar("Item")
Arrays = dict[str, NDArray[Any]]


class ResumableWork:
    """The saved parts of one run.

    `key` is whatever the results depend on besides a stage's items: usually the config and the
    model's identity. Under torchrun or `accelerate launch`, every process makes the same calls,
    computes its share of the parts and receives them all.
    """

    def __init__(self, folder: Path, key: object) -> None:
        self._folder = folder
        self._key = fingerprint([WORK_FORMAT, key])
        self._rank = int(os.environ.get("RANK", 0))
        self._processes = int(os.environ.get("WORLD_SIZE", 1))
        self._resumed = any(folder.glob("*.npz"))

    @property
    def writes_output(self) -> bool:
        """True in one process of a run; the others' runners return None."""
        return self._rank == 0

    def say(self, message: str) -> None:
        """Tell the user something, once for the whole run, on standard error."""
        if self.writes_output:
            print(message, file=sys.stderr)

    def announce(self, what: str, seconds: float) -> None:
        """Say how long `what` will take, given the time that one process would need."""
        seconds /= self._processes
        units = (("hours", 3600), ("minutes", 60), ("seconds", 1))
        unit, size = next((found for found in units if seconds >= 2 * found[1]), units[-1])
        resumed = ", less what an earlier run finished" if self._resumed else ""
        self.say(f"{what} will take about {max(2, round(seconds / size))} {unit}{resumed}.")

    def map(
        self,
        stage: str,
        items: Sequence[Item],
        compute: Callable[[Sequence[Item]], Mapping[str, NDArray[Any]]],
        *,
        part_size: int,
        key: object = None,
    ) -> Arrays:
        """Run `compute` on each `part_size` items, and join its arrays along their first axis."""
        paths = self._compute_share(stage, items, compute, part_size, key)
        share = range(self._rank, len(paths), self._processes)
        done = {index: _read_part(paths[index]) for index in share}
        if self._processes > 1:
            done = _exchange(done)
        ordered = [done[index] for index in range(len(paths))]
        names = ordered[0] if ordered else ()
        return {name: np.concatenate([part[name] for part in ordered]) for name in names}

    def map_to_disk(
        self,
        stage: str,
        items: Sequence[Item],
        compute: Callable[[Sequence[Item]], Mapping[str, NDArray[Any]]],
        *,
        part_size: int,
        key: object = None,
    ) -> "SavedArrays":
        """As `map`, for more than memory holds. Only the process that writes can read them."""
        paths = self._compute_share(stage, items, compute, part_size, key)
        for start in range(0, len(paths), self._processes) if self._processes > 1 else ():
            own = range(start + self._rank, len(paths))[:1]
            for index, part in _exchange({i: _read_part(paths[i]) for i in own}).items():
                if self.writes_output:  # its disk may not be the others'
                    _write_part(paths[index], part)
        return SavedArrays(paths)

    def _compute_share(
        self,
        stage: str,
        items: Sequence[Item],
        compute: Callable[[Sequence[Item]], Mapping[str, NDArray[Any]]],
        part_size: int,
        key: object,
    ) -> list[Path]:
        """Save the parts of this process's share that are missing. Returns every part's path."""
        stem = fingerprint([self._key, stage, key])
        parts = [items[start : start + part_size] for start in range(0, len(items), part_size)]
        share = range(self._rank, len(parts), self._processes)
        paths = [self._folder / f"{fingerprint([stem, part])}.npz" for part in parts]
        done = {index for index in share if _read_part(paths[index])}
        with progress_bar(shown=self.writes_output and len(done) < len(share)) as progress:
            bar = progress.add_task(stage, total=len(share), completed=len(done))
            for index in share:
                if index not in done:
                    _write_part(paths[index], dict(compute(parts[index])))
                    done.add(index)
                    progress.advance(bar)
                    # A log gets no bar until the end, so it is told of each tenth.
                    tenths = [10 * count // len(share) for count in (len(done) - 1, len(done))]
                    if not progress.console.is_terminal and tenths[0] < tenths[1] < 10:
                        self.say(f"{stage}: {len(done)} of {len(share)} parts.")
        return paths


@dataclass(frozen=True)
class SavedArrays:
    """A stage's arrays. Each is read from the saved parts whenever it is asked for."""

    paths: Sequence[Path]

    def __getitem__(self, name: str) -> NDArray[Any]:
        pieces = []
        for path in self.paths:
            with np.load(path) as stored:
                pieces.append(stored[name])
        return np.concatenate(pieces)


def estimate_seconds(run: Callable[[int], object], total: int) -> float:
    """How long `run(total)` would take, from timing `run` on ever more items.

    Trials stop once one takes TRIAL_SECONDS, or the next would pass an eighth of the total.
    """
    run(1)  # the first call also sets things up
    count, cheapest = 1, float("inf")
    while True:
        start = time.perf_counter()
        run(count)
        seconds = time.perf_counter() - start
        cheapest = min(cheapest, seconds)
        # What every call costs, however small, must not pass for the cost of its items.
        enough = max(TRIAL_SECONDS, min(3 * cheapest, 10 * TRIAL_SECONDS))
        if seconds >= enough or 4 * count > total / 8:
            return seconds * total / count
        count *= 4


def progress_bar(*, shown: bool = True) -> Progress:
    """A bar with the time left, on standard error."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
    left = TimeRemainingColumn(elapsed_when_finished=True)
    return Progress(
        *columns, left, console=Console(stderr=True), disable=not shown, speed_estimate_period=3600
    )


def fingerprint(value: object) -> str:
    """A hash of plain data, dataclasses and arrays, the same in every process."""
    return sha256(json.dumps(value, sort_keys=True, default=_plain).encode())[:32]


def _plain(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        return [str(value.dtype), value.shape, sha256(value.tobytes())]
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"A {type(value).__name__} can't key saved work.")


def _read_part(path: Path) -> Arrays:
    """A part that is missing or damaged is empty, and so is computed again."""
    try:
        with np.load(io.BytesIO(path.read_bytes())) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return {}


def _write_part(path: Path, arrays: Arrays) -> None:
    buffer = io.BytesIO()
    named: dict[str, Any] = arrays
    np.savez(buffer, **named)
    write_files(path.parent, {path.name: buffer.getvalue()})


def _exchange(mine: dict[int, Arrays]) -> dict[int, Arrays]:
    from torch import distributed

    if not distributed.is_initialized():
        # After a resume, one process may have nothing to do while another has hours.
        distributed.init_process_group("gloo", timeout=timedelta(days=7))
        atexit.register(distributed.destroy_process_group)
    shares: list[dict[int, Arrays]] = [{} for _ in range(distributed.get_world_size())]
    distributed.all_gather_object(shares, mine)
    return {index: part for share in shares for index, part in share.items()}
