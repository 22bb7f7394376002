"""Measures the speed of plans: on the command line, in Chromium, and in `decide`.

python benchmarks/plan.py [--site DIR] [--json]
"""

import csv
import statistics
import tempfile
import time
from itertools import islice
from pathlib import Path
from urllib.parse import urlencode

from compare import CASES, MONITORS, write_table
from harness import PROGRAM, Figure, built, chromium, open_ready, options, report, run, serving

from observerbench.scoring import load_plan

PRICES = {f"monitor_{number}": 0.01 * 3**number for number in range(MONITORS)}
REVIEW_PRICE, SPEND, BROWSER_CASES, ROUNDS = 20, 1, 5000, 3
# Milliseconds from a field's change until the plan and its curve are both drawn for it.
TIME_A_CHANGE = """async ([name, value]) => {
  const field = document.querySelector(`[name="${name}"]`);
  const drawn = new Promise((done) =>
    document.addEventListener("shown", ({ detail }) => detail.includes("plan-curve") && done()),
  );
  const start = performance.now();
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  await drawn;
  return performance.now() - start;
}"""


def on_the_command_line(table: Path, outdir: Path) -> list[Figure]:
    prices = [f"--price={name}={price}" for name, price in PRICES.items()]
    plan = (PROGRAM, "plan", table, "--spend", SPEND, *prices, "--review-price", REVIEW_PRICE)
    compare = (PROGRAM, "compare", table, "--budget", "2%")
    rounds = [
        [run(*command, "--outdir", outdir).seconds for command in (plan, compare)]
        for _ in range(ROUNDS)
    ]
    own, other = map(statistics.median, zip(*rounds, strict=True))
    return [
        Figure("plan_s", f"A plan and its report for {CASES:,} cases, s", own),
        Figure("plan_over_compare", "That over compare's report", own / other, 2),
    ]


def deciding(plan_file: Path, table: Path) -> list[Figure]:
    plan = load_plan(plan_file)
    with table.open() as file:
        rows = list(islice(csv.DictReader(file), 20_000))
    cases = [({name: float(row[name]) for name in PRICES}, float(row["harm"])) for row in rows]
    start = time.process_time()
    for scores, harm in cases:
        plan.decide(scores, harm)
    each = (time.process_time() - start) / len(cases) * 1e6
    return [Figure("decide_us", "decide, microseconds a case", each, 20)]


def in_the_browser(site: Path, table: Path) -> list[Figure]:
    """A new price repeats the whole search. A new limit reuses it."""
    state = {f"price:{name}": price for name, price in PRICES.items()}
    state |= {"plan_limit": "spend", "plan_spend": SPEND, "plan_review_price": REVIEW_PRICE}
    with serving(site) as served, chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        open_ready(page, f"{served.url}compare/?{urlencode(state)}")
        page.set_input_files(".drop input", table)
        page.wait_for_selector('[data-region="plan-flow"]:has-text("monitor_")')
        page.wait_for_selector('[data-work="done"]', state="attached")
        searches, drags = (
            [page.evaluate(TIME_A_CHANGE, [name, value]) for value in values]
            for name, values in (("plan_review_price", (21, 22, 23)), ("plan_spend", (0.6, 1.3, 2)))
        )
    label = f"A plan and its curve for {BROWSER_CASES:,} cases in the browser, s"
    return [
        Figure("browser_plan_s", label, statistics.median(searches) / 1000, 3),
        Figure("browser_drag_ms", "Another limit, ms", statistics.median(drags)),
    ]


def main() -> None:
    arguments = options("Measure the speed of plans.").parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        large = write_table(scratch / "large.csv", CASES, MONITORS)
        small = write_table(scratch / "small.csv", BROWSER_CASES, MONITORS)
        figures = [
            *on_the_command_line(large, scratch / "out"),
            *deciding(scratch / "out/plan.json", large),
            *in_the_browser(built(arguments.site, scratch), small),
        ]
    report(figures, arguments.json)


if __name__ == "__main__":
    main()
