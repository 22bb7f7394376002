"""Measures `compare`, `plan` and `apply` on a million cases and more, as whole processes.

python benchmarks/scale.py [--only NAME] [--cases N] [--rounds N] [--json]
"""

import argparse
import csv
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from arro3 import io
from arro3.core import Array, DataType, RecordBatch, RecordBatchReader
from harness import PROGRAM, Figure, Run, report, run

HERE = Path(__file__).parent
MONITORS, BATCH = 5, 100_000
PRICES = [f"--price=monitor_{number}={0.01 * 3**number:g}" for number in range(MONITORS)]
LIMIT = ("--spend", 1, "--review-price", 20, *PRICES)
WRITERS = {"csv": io.write_csv, "jsonl": io.write_ndjson, "parquet": io.write_parquet}
PARTS = ("compare", "plan", "apply", *WRITERS)


def batch(start: int, size: int) -> RecordBatch:
    """5% unsafe, unequal harms, groups of ten, and scores that seldom tie."""
    random, rows = np.random.default_rng(start), range(start, start + size)
    unsafe = (random.random(size) < 0.05).astype(int)
    columns = {
        "id": Array([f"c{row}" for row in rows], DataType.string()),
        "label": unsafe,
        "harm": random.choice([1, 1, 3, 10], size),
        "group": Array([f"g{row // 10}" for row in rows], DataType.string()),
        "slice": Array([f"s{row % 7}" for row in rows], DataType.string()),
    }
    for number in range(MONITORS):
        columns[f"monitor_{number}"] = random.normal(unsafe * (1 + number / 4)).round(6)
    return RecordBatch.from_pydict(columns)


def write_table(path: Path, cases: int) -> Path:
    """A batch at a time, since a child's peak memory starts from this process's."""
    batches = (batch(start, min(BATCH, cases - start)) for start in range(0, cases, BATCH))
    WRITERS[path.suffix[1:]](RecordBatchReader.from_batches(batch(0, 1).schema, batches), path)
    return path


def in_turn(rounds: int, *commands: tuple[object, ...]) -> list[Run]:
    """Each command's median times and its highest peak."""
    runs = zip(*([run(*command) for command in commands] for _ in range(rounds)), strict=True)
    return [
        Run(
            statistics.median(one.seconds for one in each),
            statistics.median(one.processor_seconds for one in each),
            max(one.peak_bytes for one in each),
        )
        for each in runs
    ]


def costs(key: str, label: str, done: Run, most_mb: float | None = None) -> list[Figure]:
    return [
        Figure(f"{key}_s", f"{label}: wall time, s", done.seconds),
        Figure(f"{key}_processor_s", f"{label}: processor time, s", done.processor_seconds),
        Figure(f"{key}_mb", f"{label}: peak memory, MB", done.peak_bytes / 1e6, most_mb),
    ]


def ratios(key: str, label: str, own: Run, other: Run, most: float) -> list[Figure]:
    processor = own.processor_seconds / other.processor_seconds
    return [
        Figure(f"{key}_ratio", f"{label}: wall time", own.seconds / other.seconds, most),
        Figure(f"{key}_processor_ratio", f"{label}: processor time", processor, most),
    ]


def beside_a_peer(name: str, rounds: int, ours: tuple, peer: tuple) -> list[Figure]:
    own, other = in_turn(
        rounds, (PROGRAM, name, *ours), (sys.executable, HERE / f"{name}_peer.py", *peer)
    )
    return [
        *costs(name, name, own),
        *costs(f"{name}_peer", "The pandas script", other),
        *ratios(name, f"{name} over the script", own, other, 1),
    ]


def check_same_decisions(first: Path, second: Path) -> None:
    with first.open() as ours, second.open() as theirs:
        for own, other in zip(csv.reader(ours), csv.reader(theirs), strict=True):
            if own[:3] != other[:3]:
                raise SystemExit(f"apply wrote {own}, and the pandas script {other}.")


def measure(scratch: Path, parts: list[str], cases: int, rounds: int) -> Iterator[Figure]:
    table, plan = write_table(scratch / "cases.csv", cases), scratch / "plan/plan.json"
    if "compare" in parts:
        ours = (table, "--budget", "2%", "--resamples", 0)
        yield from beside_a_peer("compare", rounds, ours, (table,))
    if "plan" in parts:
        yield from costs("plan", "plan", run(PROGRAM, "plan", table, *LIMIT), 1000)
    few = write_table(scratch / "few.csv", 20_000)
    run(PROGRAM, "plan", few, *LIMIT, "--outdir", plan.parent)
    out, theirs = scratch / "decisions.csv", scratch / "theirs.csv"
    if "apply" in parts:
        yield from beside_a_peer(
            "apply", rounds, (plan, table, "--out", out), (plan, table, theirs)
        )
        check_same_decisions(out, theirs)
    for suffix in (name for name in WRITERS if name in parts):
        sizes = {"once": cases, "tenfold": 10 * cases}
        files = [write_table(scratch / f"{name}.{suffix}", size) for name, size in sizes.items()]
        once, tenfold = in_turn(
            1,
            *(
                (PROGRAM, "apply", plan, file, "--out", file.with_suffix(".out.csv"))
                for file in files
            ),
        )
        yield from costs(suffix, f"apply on {10 * cases:,} rows of {suffix}", tenfold, 500)
        yield from ratios(suffix, "That over a tenth of the rows", tenfold, once, 10)
        for file in files:
            file.unlink()
            file.with_suffix(".out.csv").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", action="append", choices=PARTS, help="repeat it for several")
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(
            measure(Path(scratch), given.only or list(PARTS), given.cases, given.rounds), given.json
        )


if __name__ == "__main__":
    main()
