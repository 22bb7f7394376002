"""Measures `compare` on large tables, in Chromium and on the command line.

python benchmarks/compare.py [--site DIR] [--json]
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from harness import (
    PROGRAM,
    TIME_ONE_MOVE,
    Figure,
    built,
    chromium,
    open_ready,
    options,
    p95,
    report,
    run,
    serving,
)

CASES, MONITORS, MOVES, ROUNDS = 100_000, 5, 120, 5
PEER = Path(__file__).with_name("compare_peer.py")
# Milliseconds from the file's arrival until the answer about it is on the page.
TIME_THE_DROP = """() => {
  let start;
  document.addEventListener("change", () => (start = performance.now()), { capture: true });
  window.firstResults = new Promise((done) =>
    document.addEventListener("shown", () => {
      const guess = document.querySelector('[data-region="guess"]').textContent;
      if (guess.includes("large.csv")) done(performance.now() - start);
    }),
  );
}"""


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


def in_the_browser(site: Path, table: Path) -> list[Figure]:
    with serving(site) as served, chromium() as browser:
        open_ready(page := browser.new_page(), f"{served.url}compare/")
        page.evaluate(TIME_THE_DROP)
        page.set_input_files(".drop input", table)
        first = page.evaluate("firstResults") / 1000
        stops, generator, times = int(page.get_attribute("#budget", "max")), random.Random(0), []
        for move in range(MOVES):
            # After a pause the intervals are being drawn, so every other move interrupts them.
            page.wait_for_timeout(300 * (move % 2))
            times.append(page.evaluate(TIME_ONE_MOVE, ["#budget", generator.randint(0, stops)]))
    return [
        Figure("first_results_s", "First results after the drop, s", first, 3),
        Figure("move_p95_ms", "A budget move drawn, p95, ms", p95(times), 50),
    ]


def growth(table: Path, tenfold: Path) -> list[Figure]:
    """The whole report, with intervals and the map."""
    small, large = (
        run(PROGRAM, "compare", t, "--budget", "2%", "--json") for t in (table, tenfold)
    )
    memory = large.peak_bytes / small.peak_bytes
    return [
        Figure("report_s", "The whole report on the command line, s", small.seconds),
        Figure("tenfold_time", "Ten times the rows: time", large.seconds / small.seconds, 13),
        Figure("tenfold_memory", "Ten times the rows: peak memory", memory, 11),
    ]


def against_the_peer(table: Path) -> list[Figure]:
    ours = (PROGRAM, "compare", table, "--budget", "2%", "--resamples", "0")
    rounds = [(run(*ours).seconds, run(sys.executable, PEER, table).seconds) for _ in range(ROUNDS)]
    own, peer = map(statistics.median, zip(*rounds, strict=True))
    return [
        Figure("one_monitor_s", "One monitor, no resamples, s", own),
        Figure("peer_s", "pandas and scikit-learn, s", peer),
        Figure("peer_ratio", "Ours over theirs", own / peer, 1),
    ]


def main() -> None:
    arguments = options("Measure `compare` on 100,000 cases.").parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        table = write_table(scratch / "large.csv", CASES, MONITORS)
        figures = [
            *in_the_browser(built(arguments.site, scratch), table),
            *growth(table, write_table(scratch / "tenfold.csv", 10 * CASES, MONITORS)),
            *against_the_peer(write_table(scratch / "one.csv", CASES, 1)),
        ]
    report(figures, arguments.json)


if __name__ == "__main__":
    main()
