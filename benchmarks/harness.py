"""What the browser benchmarks share: a built site in Chromium, timed processes, and the report."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from observerbench.builder.serve import SiteHandler, make_server

PROGRAM = Path(sys.executable).with_name("observerbench")
# Milliseconds from a slider's move until its new numbers are laid out. Only a move redraws
# the marker; work in the background draws other regions.
TIME_ONE_MOVE = """async ([selector, value, region = "marker"]) => {
  const slider = document.querySelector(selector);
  const listening = new AbortController();
  const shown = new Promise((done) => {
    const check = ({ detail }) => detail.includes(region) && done(listening.abort());
    document.addEventListener("shown", check, { signal: listening.signal });
  });
  const start = performance.now();
  slider.value = value;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  await shown;
  document.body.offsetHeight;
  return performance.now() - start;
}"""


@dataclass(frozen=True)
class Figure:
    key: str
    label: str
    value: float | None
    limit: float | None = None


@dataclass(frozen=True)
class Served:
    url: str
    sent: list[tuple[str, int]]  # each path, and its bytes on the wire


@dataclass(frozen=True)
class Run:
    seconds: float
    processor_seconds: float
    peak_bytes: int


def options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--site", type=Path, help="a built site; by default one is built")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    return parser


def run(*command: object) -> Run:
    """A whole process, from its start to its exit."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)


def built(site: Path | None, scratch: Path) -> Path:
    if site is None:
        run(PROGRAM, "build", "--out", site := scratch / "site")
    return site


@contextmanager
def serving(folder: Path) -> Iterator[Served]:
    sent: list[tuple[str, int]] = []

    class Counting(SiteHandler):
        def _send(self, status: HTTPStatus, headers: dict[str, str], body: bytes) -> None:
            sent.append((self.path, len(body)))
            super()._send(status, headers, body)

    with make_server(folder, 0) as server:
        server.RequestHandlerClass = Counting
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Served(server.url, sent)
        finally:
            server.shutdown()


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def open_ready(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_selector('html[data-scorer="ready"]', timeout=120_000)


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def report(figures: Iterable[Figure], as_json: bool) -> None:
    """As lines, each figure is printed as soon as it is measured."""
    if as_json:
        return print(json.dumps({figure.key: figure.value for figure in figures}, indent=1))
    for figure in figures:
        line = f"{figure.label:<68}"
        if figure.value is None:
            print(f"{line}not measured")
        elif figure.limit is None:
            print(f"{line}{figure.value:8.2f}")
        else:
            verdict = "within" if figure.value <= figure.limit else "OVER"
            print(f"{line}{figure.value:8.2f}  {verdict} {figure.limit:g}")
