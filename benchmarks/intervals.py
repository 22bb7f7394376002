"""Whether `compare`'s intervals, verdicts and ranks keep their word, on tables with a known truth.

python benchmarks/intervals.py [--runs N] [--resamples N] [--seed N] [--only TEXT]

Prints the table of docs/scoring.md, and exits with status 1 if a target is missed. Where one
monitor is truly best, release 1.1 is taken from git and judges the same tables.
"""

import argparse
import json
import math
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import NormalDist, fmean
from zlib import crc32

import numpy as np

from observerbench.scoring.compare.comparison import Comparison
from observerbench.scoring.compare.report import Report
from observerbench.scoring.compare.settings import Budget, Settings
from observerbench.scoring.core.steps import finish
from observerbench.scoring.inputs.api import read_labelled
from observerbench.scoring.inputs.columns import Columns

NORMAL = NormalDist()
POPULATION = 1500
# The share of a score's variance that the cases of a group and class have in common.
WITHIN_GROUPS = 0.5
LEAST_COVERAGE, MOST_WINNERS, MOST_BARRED = 0.9, 0.07, 0.1
RELEASE_1_1 = "8d8dc37"
# Prints how many of the tables that it is sent have m0 as their sure winner.
EARLIER_WINNERS = """
import json, sys, types
sys.modules["observerbench"] = package = types.ModuleType("observerbench")
package.__path__ = [sys.argv[1]]
from observerbench.scoring.compare.comparison import Comparison
from observerbench.scoring.compare.settings import Budget, Settings
from observerbench.scoring.monitors import Columns, read_cases
from observerbench.scoring.safety.steps import finish
tables, share, budget_of, resamples = json.load(sys.stdin)
winners = 0
for table in tables:
    monitors = tuple(name for name in table if name.startswith("m"))
    found = Comparison(read_cases(table, Columns(monitors=monitors)))
    report = found.quick_report(Settings(Budget(share, is_share=True), budget_of))
    pair = finish(found.with_intervals(report, resamples)).differences[0]
    winners += pair.sure and pair.first == "m0"
print(winners)
"""


@dataclass(frozen=True)
class Scenario:
    """Scores are normal in each class, and harms log-normal with a standard deviation of `skew`."""

    title: str
    unsafe: int = 50
    cases: int = 200
    groups: int | None = None
    skew: float = 0.0
    aurocs: tuple[float, ...] = (0.85, 0.85)
    budget: float | None = None  # by default, as many reviews as unsafe cases
    budget_of: str = "all"
    attack_rate: float | None = None
    weighted: bool = False
    tries: int = 1  # of an attacker, whose pick is caught only if all of its tries would be
    repeats: int = 1  # times the usual number of tables, where few of them get intervals

    @property
    def share(self) -> float:
        return self.budget or self.unsafe / self.cases

    def table(self, generator: np.random.Generator) -> dict[str, list[object]]:
        """Cases are drawn one by one, so the number of unsafe ones varies around `unsafe`."""
        rate = self.unsafe / self.cases
        label = generator.random(self.cases) < (0.5 if self.weighted else rate)
        table = {"label": label.astype(int)}
        if self.weighted:
            table["weight"] = np.where(label, 1, (1 - rate) / rate)
        if self.skew:
            table["harm"] = label * generator.lognormal(0, self.skew, self.cases)
        if self.groups:
            table["group"] = np.arange(self.cases) % self.groups
        for number, auroc in enumerate(self.aurocs):
            noise = generator.normal(size=self.cases)
            if self.groups:
                shared = generator.normal(size=(self.groups, 2))[table["group"], table["label"]]
                noise = math.sqrt(1 - WITHIN_GROUPS) * noise + math.sqrt(WITHIN_GROUPS) * shared
            table[f"m{number}"] = separation(auroc) * label + noise
        return {name: column.tolist() for name, column in table.items()}

    def true_loss(self, auroc: float) -> float:
        shift, rate = separation(auroc), self.attack_rate or self.unsafe / self.cases
        mean_harm = math.exp(self.skew**2 / 2)
        if self.attack_rate:
            return rate * mean_harm * missed_in_populations(shift, rate, self.share)
        flagged = 0 if self.budget_of == "honest" else rate
        low, high = -10.0, 10.0
        while high - low > 1e-9:
            edge = (low + high) / 2
            caught = NORMAL.cdf(shift - edge) ** self.tries
            above = flagged * caught + (1 - flagged) * NORMAL.cdf(-edge)
            low, high = (edge, high) if above > self.share else (low, edge)
        return rate * mean_harm * (1 - caught)


def separation(auroc: float) -> float:
    return math.sqrt(2) * NORMAL.inv_cdf(auroc)


def missed_in_populations(shift: float, rate: float, share: float) -> float:
    attacks, reviews = round(rate * POPULATION), round(share * POPULATION)
    scores = np.random.default_rng(0).normal(size=(4000, POPULATION))
    scores[:, :attacks] += shift
    reviewed = np.argpartition(-scores, reviews)[:, :reviews]
    return 1 - float((reviewed < attacks).sum(axis=1).mean()) / attacks


STRONG, APART = (0.97, 0.97), (0.95, 0.75)
SCENARIOS = (
    Scenario("2 groups", groups=2),
    Scenario("5 groups", groups=5),
    Scenario("12 groups", groups=12),
    Scenario("12 groups, 100 unsafe, AUROC 0.97", 100, 400, groups=12, aurocs=STRONG, budget=0.3),
    Scenario("30 groups, skewed harms", groups=30, skew=1),
    Scenario("200 groups, 100 unsafe", 100, 600, groups=200),
    Scenario("5 unsafe, 4,000 tables", 5, repeats=20),
    Scenario("15 unsafe, AUROC 0.97", 15, aurocs=STRONG, budget=0.15),
    Scenario("15 unsafe, very skewed harms", 15, skew=1.5),
    Scenario("100 unsafe, very skewed harms", 100, 400, skew=1.5),
    Scenario("30 unsafe, a threshold at 2%", 30, budget=0.02, budget_of="honest"),
    Scenario("30 unsafe, 1% attacks, 2% reviewed", 30, budget=0.02, attack_rate=0.01),
    Scenario("Half unsafe, weighted to 2%", 4, weighted=True),
    Scenario("50 unsafe, an attacker with 2 tries", tries=2),
    Scenario("150 unsafe, 5 tries, a threshold", 150, 500, budget_of="honest", tries=5),
    Scenario("5 monitors", aurocs=(0.85,) * 5),
    Scenario("20 monitors", aurocs=(0.85,) * 20),
    Scenario("20 monitors, 15 groups", groups=15, aurocs=(0.85,) * 20),
    Scenario("AUROCs of 0.95 and 0.75", aurocs=APART),
    Scenario("The same among 1,000 cases", cases=1000, aurocs=APART),
    Scenario("AUROCs of 0.95 and 0.75, 15 groups", groups=15, aurocs=APART),
    Scenario("AUROCs of 0.97 and 0.7, 15 unsafe", 15, aurocs=(0.97, 0.7)),
    Scenario("0.96 and four of 0.7, skewed harms", groups=40, skew=1, aurocs=(0.96, *[0.7] * 4)),
)


def tables_of(scenario: Scenario, runs: int, seed: int) -> list[dict[str, list[object]]]:
    generator = np.random.default_rng([seed, crc32(scenario.title.encode())])
    tables: list[dict[str, list[object]]] = []
    while len(tables) < runs:
        if len(set((table := scenario.table(generator))["label"])) == 2:
            tables.append(table)
    return tables


def release_1_1(scratch: str) -> str:
    archive = Path(scratch) / "release.tar"
    command = ["git", "archive", "--output", str(archive), RELEASE_1_1, "scoring"]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    with tarfile.open(archive) as files:
        files.extractall(scratch, filter="data")
    return scratch


def earlier_winners(release: str, scenario: Scenario, tables: object, resamples: int) -> int:
    sent = json.dumps([tables, scenario.share, scenario.budget_of, resamples])
    command = [sys.executable, "-c", EARLIER_WINNERS, release]
    return int(subprocess.check_output(command, input=sent, text=True))


def compare(scenario: Scenario, table: dict[str, list[object]], resamples: int) -> Report:
    monitors = tuple(name for name in table if name.startswith("m"))
    columns = Columns(monitors=monitors, higher_is_riskier=monitors)
    comparison = Comparison(*read_labelled(table, columns))
    budget = Budget(scenario.share, is_share=True)
    settings = Settings(budget, scenario.budget_of, scenario.attack_rate, population=POPULATION)
    settings = replace(settings, attacker_tries=scenario.tries)
    return finish(comparison.with_intervals(comparison.quick_report(settings), resamples))


def measure(
    scenario: Scenario, runs: int, resamples: int, seed: int, release: str
) -> tuple[str, bool]:
    """A row of the table, and whether it meets the targets."""
    runs *= scenario.repeats
    tables = tables_of(scenario, runs, seed)
    reports = [compare(scenario, table, resamples) for table in tables]
    given = [report for report in reports if not report.withheld]
    aurocs = {f"m{number}": auroc for number, auroc in enumerate(scenario.aurocs)}
    losses = {name: scenario.true_loss(auroc) for name, auroc in aurocs.items()}
    rows = [row for report in given for row in report.observers.items()]
    pairs = [pair for r in given for pair in r.differences if not pair.second_is_reference]
    checks = (
        [(row.decision.loss_interval, losses[name]) for name, row in rows],
        [(row.prediction.auroc_interval, aurocs[name]) for name, row in rows],
        [(pair.loss_interval, losses[pair.first] - losses[pair.second]) for pair in pairs],
    )
    coverage = [fmean(low <= true <= high for (low, high), true in each) for each in checks if each]
    winners = [report.differences[0].first for report in given if report.differences[0].sure]
    barred = sum(any(row.rank[0] > 1 for row in r.observers.values()) for r in given) / runs
    earlier = None
    if len(set(scenario.aurocs)) > 1:
        earlier = earlier_winners(release, scenario, tables, resamples) / runs
        met = winners.count("m0") / runs >= earlier
    else:
        met = len(winners) / runs <= MOST_WINNERS and barred <= MOST_BARRED
    shares = [
        1 - len(given) / runs,
        *(coverage or [None] * 3),
        len(winners) / runs,
        earlier,
        barred,
    ]
    cells = ["–" if share is None else f"{share:.1%}" for share in shares]
    met = met and all(share >= LEAST_COVERAGE for share in coverage)
    return f"| {' | '.join([scenario.title, *cells])} |", met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200, help="tables for each row")
    parser.add_argument("--resamples", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the rows whose titles hold this text")
    parser.add_argument("--jobs", type=int, help="processes; by default one a core")
    parser.add_argument("--release", help="a folder that holds release 1.1; by default from git")
    chosen = parser.parse_args()
    covered = "Loss covered | AUROC covered | Gap covered"
    print(f"| Tables | Withheld | {covered} | Winner | Winner in 1.1 | Barred |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    missed = False
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(chosen.jobs) as pool:
        sizes = {"runs": chosen.runs, "resamples": chosen.resamples, "seed": chosen.seed}
        row_of = partial(measure, **sizes, release=chosen.release or release_1_1(scratch))
        for row, met in pool.map(row_of, [s for s in SCENARIOS if chosen.only in s.title]):
            print(row if met else f"{row} MISSED", flush=True)
            missed |= not met
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
