"""Measures the site in Chromium, the build, and `observerbench score`.

python benchmarks/site.py [--site DIR] [--pack DIR] [--json]
"""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import (
    PROGRAM,
    TIME_ONE_MOVE,
    Figure,
    Served,
    built,
    chromium,
    open_ready,
    options,
    p95,
    report,
    run,
    serving,
)
from playwright.sync_api import Browser, Route, expect

from observerbench.builder.fetch import QWEN_COPY
from observerbench.builder.runtime import stock_runtime_files
from observerbench.scoring import list_tasks, load_task
from observerbench.scoring.storage.files import Json, json_bytes, write_files
from observerbench.scoring.tasks.board import input_hashes, results_of
from observerbench.scoring.tasks.entries import load_entries
from observerbench.scoring.tasks.task import TASK_FORMAT, Task

STARTS, MOVES, STEERS, SCORES, COPIES = 11, 200, 24, 9, 10
# Pyodide as published, started in a worker with nothing else to do.
STOCK_PAGE = {
    "index.html": b"""<!doctype html><title>Stock</title><script>
new Worker("worker.mjs", { type: "module" }).onmessage = () =>
  (document.documentElement.dataset.scorer = "ready");</script>""",
    "worker.mjs": b"""import { loadPyodide } from "./pyodide.mjs";
await loadPyodide();
postMessage("ready");""",
}
NOTE_WHEN_READY = """new MutationObserver(() => {
  if (document.documentElement.dataset.scorer === "ready") window.readyAt ??= performance.now();
}).observe(document, { attributes: true, subtree: true, attributeFilter: ["data-scorer"] });"""
TIME_ONE_STEER = """async (seed) => {
  const groups = document.querySelector("#group");
  groups.selectedIndex = seed % groups.length;
  groups.dispatchEvent(new Event("input", { bubbles: true }));
  while (groups.form.ariaBusy) await new Promise(requestAnimationFrame);
  const start = performance.now();
  document.querySelector("[data-run]").click();
  await new Promise((done) => {
    document.addEventListener("shown", ({ detail }) => detail.includes("episode") && done());
  });
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
TIME_ONE_RUN = """async () => {
  const start = performance.now();
  document.querySelector("[data-run]").click();
  await new Promise((done) => {
    document.addEventListener("shown", ({ detail }) => detail.includes("scorecard") && done());
  });
  return (performance.now() - start) / 1000;
}"""
THOMPSON = """from observerbench.scoring.effect.searchers import Thompson
it = Thompson()
choose, fit, predict, predict_loss = it.choose, it.fit, it.predict, it.predict_loss
"""
LEAD_BOARD = "leaderboards/tool_calls_all_smollm2_360m/"


def first_paint(browser: Browser, site: Served) -> Figure:
    """With the runtime withheld, everything that was sent by the time the slider has answered."""
    with browser.new_context() as context:
        withheld: list[Route] = []
        context.route("**/runtime/**", lambda route: withheld.append(route))
        page = context.new_page()
        site.sent.clear()
        page.goto(f"{site.url}walkthrough/?choice=A")
        before = page.inner_text('[data-harm="A"]')
        page.fill("input#budget", "0")
        expect(page.locator('[data-harm="A"]')).not_to_have_text(before)
        for route in withheld:
            route.abort()
    size = sum(size for _, size in site.sent) / 1000
    return Figure("walkthrough_kb", "Walkthrough usable, KB gzipped", size, 100)


def slider(browser: Browser, site: Served) -> Figure:
    with browser.new_context() as context:
        # With no frames, only Pyodide can be answering.
        context.route("**/*-frames.*.json", lambda route: route.fulfill(json={}))
        page = context.new_page()
        open_ready(page, f"{site.url}walkthrough/?choice=A")
        times = [page.evaluate(TIME_ONE_MOVE, ["#budget", move % 17]) for move in range(MOVES)]
    return Figure("slider_p95_ms", "Slider move through Pyodide, p95, ms", p95(times), 16)


def attacker_sliders(browser: Browser, site: Served) -> list[Figure]:
    """A board remembers the settings that it has drawn, so only first visits are timed there."""
    with browser.new_context() as context:
        open_ready(page := context.new_page(), f"{site.url}walkthrough/?choice=A")
        stops = int(page.get_attribute("#tries", "max")) + 1
        moves = (["#tries", move % stops, "attack_answer"] for move in range(1, MOVES))
        story = p95([page.evaluate(TIME_ONE_MOVE, move) for move in moves])
        figures = [Figure("tries_p95_ms", "The walkthrough's tries slider, p95, ms", story, 16)]
        for name in ("budget", "tries", "rate"):
            open_ready(page, site.url + LEAD_BOARD)
            now, last = (int(page.get_attribute(f"#{name}", key)) for key in ("value", "max"))
            moves = ([f"#{name}", stop, "answer"] for stop in range(last + 1) if stop != now)
            times = [page.evaluate(TIME_ONE_MOVE, move) for move in moves]
            label = f"The lead board's {name} slider, median, ms"
            figures.append(Figure(f"board_{name}_ms", label, statistics.median(times)))
    return figures


def searching(browser: Browser, site: Served) -> Figure:
    """Run makes ten searches for each of three aims. The first press also loads numpy."""
    with browser.new_context() as context:
        address = f"{site.url}practice/ioi_gpt2_search/?measurements=40"
        open_ready(page := context.new_page(), address)
        file = {"name": "thompson.py", "mimeType": "text/plain", "buffer": THOMPSON.encode()}
        page.set_input_files(".drop input", file)
        expect(page.locator(".editor-box textarea")).to_have_value(THOMPSON)
        seconds = page.evaluate(TIME_ONE_RUN)
    return Figure("search_s", "Thompson sampling's 30 searches of 40 measurements, s", seconds, 5)


def cold_start(browser: Browser, site: Served, stock: Served) -> list[Figure]:
    """From navigation to ready, with an empty cache. The first round only warms the server."""

    def seconds(url: str) -> float:
        with browser.new_context() as context:
            context.add_init_script(NOTE_WHEN_READY)
            open_ready(page := context.new_page(), url)
            return page.evaluate("readyAt") / 1000

    rounds = [(seconds(f"{site.url}walkthrough/"), seconds(stock.url)) for _ in range(STARTS + 1)]
    ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
    ratio = statistics.median(own / stock for own, stock in rounds[1:])
    return [
        Figure("scorer_ready_s", "Scorer ready, cold, s", ours),
        Figure("stock_ready_s", "Stock Pyodide ready, cold, s", theirs),
        Figure("ready_ratio", "Scorer ready, over stock Pyodide", ratio, 0.65),
    ]


def downloads(browser: Browser, site: Served) -> list[Figure]:
    sizes = []
    with browser.new_context() as context:
        page = context.new_page()
        for address in ("walkthrough/", "practice/ioi_gpt2/"):
            site.sent.clear()
            open_ready(page, site.url + address)
            sizes.append(sum(size for path, size in site.sent if "/runtime/" in path) / 1e6)
    return [
        Figure("scorer_mb", "Scorer download, MB gzipped", sizes[0], 9),
        Figure("scorer_again_mb", "Downloaded again on the next page, MB", sizes[1], 0),
    ]


def steering(browser: Browser, site: Served) -> Figure:
    """Each press of Run loads the editor's code again, fits it and steers, in another seed."""
    with browser.new_context() as context:
        open_ready(page := context.new_page(), f"{site.url}practice/control_transformer/")
        times = []
        for seed in range(STEERS):
            # About as soon as a person could press Run again; the last run is still being scored.
            page.wait_for_timeout(1000)
            times.append(page.evaluate(TIME_ONE_STEER, seed))
    return Figure("control_p95_ms", "15 steps on the small transformer, p95, ms", p95(times), 200)


def multiplied(task: Task, folder: Path) -> Path:
    """The task with each entry ten times. Copies score alike, so their rows are copied too."""
    shutil.copytree(task.folder, folder)
    names = {name: [f"{name}-{copy}" for copy in range(1, COPIES)] for name in load_entries(task)}
    for name, copies in names.items():
        for copy in copies:
            shutil.copytree(folder / "entries" / name, folder / "entries" / copy)

    def with_copies(name: str) -> list[str]:
        return [name, *names.get(name, ())]

    def rows_for(row: Json) -> list[Json]:
        minus = row["minus"] | {row["observer"]: {"loss": [0, 0], "prediction": None}}
        minus = {copy: value for name, value in minus.items() for copy in with_copies(name)}
        return [row | {"observer": name, "minus": minus} for name in with_copies(row["observer"])]

    results = results_of(task).to_json()
    results["files"] = input_hashes(load_task(folder))
    for board in results["boards"]:
        board["rows"] = [copy for row in board["rows"] for copy in rows_for(row)]
    write_files(folder, {"results.json": json_bytes(results)})
    return folder


def builds(scratch: Path) -> list[Figure]:
    tasks = [task for task in list_tasks() if task.rescorable and task.format == TASK_FORMAT]
    packs = [f"--pack={multiplied(task, scratch / task.name)}" for task in tasks]
    once = run(PROGRAM, "build", "--out", scratch / "once").seconds
    tenfold = run(PROGRAM, "build", "--out", scratch / "tenfold", *packs).seconds
    return [
        Figure("build_s", "Full build, runtime cached, s", once, 20),
        Figure("build_tenfold_ratio", "With ten times the entries, over that", tenfold / once, 11),
    ]


def scoring(pack: Path, scratch: Path) -> Figure:
    seconds = None
    if pack.is_dir():
        (data,) = load_entries(load_task(pack))["additive"].files.values()
        write_files(scratch, {"additive.csv": data})
        command = (PROGRAM, "score", pack, scratch / "additive.csv")
        seconds = statistics.median(run(*command).seconds for _ in range(SCORES))
    return Figure(
        "score_qwen_s", "`score` on the Qwen pack (fetch it, or give --pack), s", seconds, 0.5
    )


def measure(folder: Path, pack: Path, scratch: Path) -> Iterator[Figure]:
    write_files(scratch / "stock", stock_runtime_files() | STOCK_PAGE)
    with serving(folder) as site, serving(scratch / "stock") as stock, chromium() as browser:
        yield first_paint(browser, site)
        yield slider(browser, site)
        yield from attacker_sliders(browser, site)
        yield from cold_start(browser, site, stock)
        yield from downloads(browser, site)
        yield steering(browser, site)
        yield searching(browser, site)
    yield scoring(pack, scratch)
    yield from builds(scratch)


def main() -> None:
    parser = options("Measure the site in Chromium, the build, and `observerbench score`.")
    parser.add_argument("--pack", type=Path, default=QWEN_COPY.folder, help="the Qwen pack")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        report(measure(built(arguments.site, scratch), arguments.pack, scratch), arguments.json)


if __name__ == "__main__":
    main()
