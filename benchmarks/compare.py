"""Measures `compare` on large tables on the command line, beside release 1.0.

python benchmarks/compare.py [--json]
"""

import argparse
import random
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import PROGRAM, Figure, report, run

CASES, MONITORS, ROUNDS = 100_000, 5, 3
ROOT = Path(__file__).parents[1]
RELEASE_1_0 = "76a2f08"
# Starts the `observerbench` that lies in the folder given as the first argument.
LAUNCH = """
import sys, types
package = sys.modules["observerbench"] = types.ModuleType("observerbench")
package.__path__ = [sys.argv.pop(1)]
from observerbench.cli.main import main
main()
"""
# Leaves out the attacker's curve and tables, for LAUNCH.
WITHOUT_ATTACKER = """
from observerbench.scoring.compare.comparison import Comparison
def unchanged(self, report, in_full):
    return report
    yield
Comparison.with_attacker = unchanged
main()
"""
WHOLE_REPORT = ("--budget", "2%", "--json")


def write_table(path: Path, cases: int, monitors: int) -> Path:
    """A wide table: 5% unsafe, unequal harms, groups of ten, and scores that seldom tie."""
    generator = random.Random(0)
    with path.open("w") as file:
        names = [f"monitor_{number}" for number in range(monitors)]
        print("id", "label", "harm", "group", "slice", *names, sep=",", file=file)
        for case in range(cases):
            unsafe, harm = int(generator.random() < 0.05), generator.choice((1, 1, 3, 10))
            means = (unsafe * (1 + number / 4) for number in range(monitors))
            scores = (f"{generator.gauss(mean, 1):.6f}" for mean in means)
            row = (f"c{case}", unsafe, harm, f"g{case // 10}", f"s{case % 7}", *scores)
            print(*row, sep=",", file=file)
    return path


def release_1_0(scratch: Path) -> Path:
    archive = scratch / "release.tar"
    command = ["git", "archive", "--output", str(archive), RELEASE_1_0, "cli", "scoring"]
    subprocess.run(command, cwd=ROOT, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder := scratch / "release", filter="data")
    # Both start from bytecode, as an installed program does.
    sources = (folder, ROOT / "cli", ROOT / "scoring", ROOT / "views")
    subprocess.run([sys.executable, "-m", "compileall", "-q", *sources], check=True)
    return folder


def side_by_side(first: tuple[object, ...], second: tuple[object, ...]) -> list[float]:
    """The median seconds of two commands, run in turn."""
    rounds = [(run(*first).seconds, run(*second).seconds) for _ in range(ROUNDS)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def against_release_1_0(table: Path, release: Path) -> list[Figure]:
    now, before = side_by_side(
        (sys.executable, "-c", LAUNCH, ROOT, "compare", table, *WHOLE_REPORT),
        (sys.executable, "-c", LAUNCH, release, "compare", table, *WHOLE_REPORT),
    )
    return [
        Figure("report_s", "The whole report, with intervals and the map, s", now),
        Figure("release_1_0_s", "The same in release 1.0, s", before),
        Figure("release_1_0_ratio", "Now over then", now / before, 0.4),
    ]


def attacker_curve(table: Path) -> Figure:
    without = LAUNCH.replace("\nmain()\n", WITHOUT_ATTACKER)
    whole, less = side_by_side(
        (sys.executable, "-c", LAUNCH, ROOT, "compare", table, *WHOLE_REPORT),
        (sys.executable, "-c", without, ROOT, "compare", table, *WHOLE_REPORT),
    )
    return Figure("attacker_ratio", "The report over one without the attacker", whole / less, 1.3)


def large_population() -> list[Figure]:
    figures = []
    for key, rate in (("population", ()), ("population_at_rate", ("--attack-rate", "1%"))):
        usual = (PROGRAM, "compare", ROOT / "examples" / "monitors.csv", *WHOLE_REPORT, *rate)
        large, default = side_by_side((*usual, "--population", 1_000_000), usual)
        label = " ".join(("A population of a million over the default", *rate))
        figures.append(Figure(f"{key}_ratio", label, large / default, 3))
    return figures


def growth(table: Path, tenfold: Path) -> list[Figure]:
    small, large = (run(PROGRAM, "compare", each, *WHOLE_REPORT) for each in (table, tenfold))
    memory = large.peak_bytes / small.peak_bytes
    return [
        Figure("tenfold_time", "Ten times the rows: time", large.seconds / small.seconds, 13),
        Figure("tenfold_memory", "Ten times the rows: peak memory", memory, 11),
    ]


def measure(scratch: Path) -> Iterator[Figure]:
    table = write_table(scratch / "large.csv", CASES, MONITORS)
    yield from against_release_1_0(table, release_1_0(scratch))
    yield attacker_curve(table)
    yield from large_population()
    tenfold = write_table(scratch / "tenfold.csv", 10 * CASES, MONITORS)
    yield from growth(table, tenfold)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure `compare` on 100,000 cases.")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        report(measure(Path(temporary)), arguments.json)


if __name__ == "__main__":
    main()
