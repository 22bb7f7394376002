"""Measures the Compare page on a large table, in Chromium.

python benchmarks/compare_page.py [--site DIR] [--json]
"""

import random
import tempfile
from pathlib import Path

from compare import CASES, MONITORS, write_table
from harness import (
    TIME_ONE_MOVE,
    Figure,
    built,
    chromium,
    open_ready,
    options,
    p95,
    report,
    serving,
)

MOVES = 120
# Milliseconds from the file's arrival until the answer about it is on the page.
TIME_THE_DROP = """(cases) => {
  let start;
  document.addEventListener("change", () => (start = performance.now()), { capture: true });
  window.firstResults = new Promise((done) =>
    document.addEventListener("shown", () => {
      const answer = document.querySelector('[data-region="answer"]').textContent;
      if (answer.includes(cases)) done(performance.now() - start);
    }),
  );
}"""


def measure(site: Path, table: Path) -> list[Figure]:
    with serving(site) as served, chromium() as browser:
        open_ready(page := browser.new_page(), f"{served.url}compare/")
        # A visitor takes longer than this to find a file, and the page warms up meanwhile.
        page.wait_for_timeout(1000)
        page.evaluate(TIME_THE_DROP, f"{CASES:,} cases")
        page.set_input_files(".drop input", table)
        first = page.evaluate("firstResults") / 1000
        stops, generator, times = int(page.get_attribute("#budget", "max")), random.Random(0), []
        for move in range(MOVES):
            # After a pause the intervals are being drawn, so every other move interrupts them.
            page.wait_for_timeout(300 * (move % 2))
            # A move to where the slider already is would draw nothing.
            stop = (int(page.input_value("#budget")) + generator.randint(1, stops)) % (stops + 1)
            times.append(page.evaluate(TIME_ONE_MOVE, ["#budget", stop]))
        stops, tries = int(page.get_attribute("#tries", "max")) + 1, []
        for move in range(1, MOVES // 4):
            page.wait_for_timeout(300 * (move % 2))
            tries.append(page.evaluate(TIME_ONE_MOVE, ["#tries", move % stops]))
    return [
        Figure("first_results_s", "First results after the drop, s", first, 3),
        Figure("move_p95_ms", "A budget move drawn, p95, ms", p95(times), 50),
        Figure("tries_p95_ms", "A move of the attacker's tries drawn, p95, ms", p95(tries), 50),
    ]


def main() -> None:
    arguments = options(f"Measure the Compare page on {CASES:,} cases.").parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        table = write_table(scratch / "large.csv", CASES, MONITORS)
        figures = measure(built(arguments.site, scratch), table)
    report(figures, arguments.json)


if __name__ == "__main__":
    main()
