"""Times a 15-step run on the small transformer, from the press of Run to the redrawn chart.

    python benchmarks/control_redraw.py [--site DIR] [--json]

Each run loads the editor's code again, fits it and steers, in a seed that the last run did not use.
"""

import argparse
import json
import shutil
import statistics
import tempfile
import threading
from pathlib import Path

from playwright.sync_api import sync_playwright

from observerbench.builder.serve import make_server
from observerbench.builder.site import build_site

RUNS = 24
# Resolves with the milliseconds until the frame after the chart was swapped in.
TIME_ONE_RUN = """async (seed) => {
  const groups = document.querySelector("#group");
  groups.selectedIndex = seed % groups.length;
  const start = performance.now();
  document.querySelector("[data-run]").click();
  await new Promise((done) => document.addEventListener("shown", done, { once: true }));
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def measure(site: Path) -> list[float]:
    with make_server(site, 0, "/") as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{server.url}practice/control_transformer/")
        page.wait_for_selector('html[data-scorer="ready"]', timeout=120_000)
        times = []
        for run in range(RUNS):
            # About as soon as a person could press Run again; the last run is still being scored.
            page.wait_for_timeout(1000)
            times.append(page.evaluate(TIME_ONE_RUN, run))
        server.shutdown()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path, help="a built site; by default one is built")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        site = arguments.site or Path(scratch) / "site"
        if not arguments.site:
            build_site(site)
        times = measure(site)
    figures = {
        "first_ms": times[0],
        "median_ms": statistics.median(times),
        "p95_ms": statistics.quantiles(times, n=20, method="inclusive")[-1],
    }
    lines = (f"{name}: {value:.0f}" for name, value in figures.items())
    print(json.dumps(figures) if arguments.json else "\n".join(lines))


if __name__ == "__main__":
    main()
