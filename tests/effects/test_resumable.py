import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from observerbench.measurements import resumable
from observerbench.measurements.batching import Batcher
from observerbench.measurements.resumable import ResumableWork, estimate_seconds
from observerbench.scoring.errors import InputError

KILLED_RUN = """
import os, sys, numpy
from pathlib import Path
from observerbench.measurements.resumable import ResumableWork

def square(part):
    if 6 in part:
        os._exit(9)
    return {"squares": numpy.square(part)}

ResumableWork(Path(sys.argv[1]), "config").map("Squares", list(range(10)), square, part_size=3)
"""


def computed(folder, key="config", items=range(10), stage="Squares"):
    """The items that a run had to compute, after checking its result."""
    seen = []

    def square(part):
        seen.extend(part)
        return {"squares": np.square(part)}

    result = ResumableWork(folder, key).map(stage, list(items), square, part_size=3)
    assert result["squares"].tolist() == [item**2 for item in items]
    return seen


@pytest.mark.slow
def test_a_killed_run_resumes_where_it_stopped(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, tmp_path]).returncode == 9
    assert computed(tmp_path) == [6, 7, 8, 9]
    assert computed(tmp_path) == []


@pytest.mark.parametrize("change", [{"key": "other"}, {"stage": "Other"}, {"items": range(1, 11)}])
def test_changed_inputs_reuse_nothing(tmp_path, change):
    computed(tmp_path)
    assert len(computed(tmp_path, **change)) == 10


def test_large_arrays_that_differ_in_one_place_are_different_keys(tmp_path):
    key = np.zeros(100_000)
    computed(tmp_path, key)
    key[50_000] = 1
    assert len(computed(tmp_path, key)) == 10


@pytest.mark.parametrize("kept", [0, 40])
def test_damaged_parts_are_computed_again(tmp_path, kept):
    computed(tmp_path)
    for part in tmp_path.iterdir():
        part.write_bytes(part.read_bytes()[:kept])
    assert len(computed(tmp_path)) == 10


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("Invalid buffer size: 9.00 GiB"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_batches_halve_until_they_fit(error):
    def cramped(batch, room=3):
        if len(batch) > room:
            raise error
        return list(batch)

    assert Batcher(8).map(range(5), cramped) == [[0, 1], [2, 3], [4]]
    with pytest.raises(InputError, match="batch of one"):
        Batcher(8).map(range(5), lambda batch: cramped(batch, room=0))


def test_other_errors_are_not_taken_for_lack_of_memory():
    def broken(batch):
        raise RuntimeError("shapes differ")

    with pytest.raises(RuntimeError, match="shapes differ"):
        Batcher(8).map(range(5), broken)


@pytest.mark.parametrize(("fixed", "each"), [(0.0, 0.01), (0.6, 0.01), (0.001, 30.0)])
def test_the_estimate_is_near_and_takes_a_small_part_of_the_run(monkeypatch, fixed, each):
    spent = []
    monkeypatch.setattr(resumable, "time", SimpleNamespace(perf_counter=lambda: sum(spent)))
    estimate = estimate_seconds(lambda count: spent.append(fixed + each * count), 10_000)
    assert estimate == pytest.approx(each * 10_000, rel=0.3)
    assert sum(spent) < estimate / 10


def test_the_estimate_is_for_all_the_processes_together(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WORLD_SIZE", "4")
    ResumableWork(tmp_path, "config").announce("Reading", 4 * 600)
    assert capsys.readouterr().err == "Reading will take about 10 minutes.\n"


def test_a_log_is_told_of_each_tenth(tmp_path, capsys):
    computed(tmp_path, items=range(60))
    lines = capsys.readouterr().err.splitlines()
    assert lines[:9] == [f"Squares: {done} of 20 parts." for done in range(2, 20, 2)]
