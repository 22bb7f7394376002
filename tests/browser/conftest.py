"""Real Chromium on the built site, served under a sub-path."""

import os
import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from observerbench.builder.serve import make_server

PATIENCE_MS = int(os.environ.get("OBSERVERBENCH_PATIENCE_MS", 90_000))
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def serving(folder):
    with make_server(folder, 0, "/a/b/") as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


@pytest.fixture(scope="session")
def site_url(built_site):
    with serving(built_site) as url:
        yield url


@pytest.fixture
def serve():
    """Serve another built folder, and return its address."""
    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(serving(folder))


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright's event loop would stay in the way of other tests' own.
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, site_url):
    """Open a page. The test fails on a console error, a failed request or another origin.

    A test that provokes one clears `page.problems` when it has seen it. Without `python`
    the scorer never finishes starting, which saves seconds.
    """
    pages = []

    def open_page(address, *, ready=False, python=True, base=site_url, **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})
        context.set_default_timeout(PATIENCE_MS)
        if not python:
            context.add_init_script("Worker = class { postMessage() {} terminate() {} }")
        page = context.new_page()
        page.problems = problems = []
        page.base = base
        pages.append(page)
        page.on("console", lambda note: note.type == "error" and problems.append(note.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        context.on("response", lambda reply: reply.status >= 400 and problems.append(reply.url))
        own = (base, "blob:", "data:")
        context.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        if address is not None:
            page.goto(base + address)
        if ready:
            expect(page.locator("html")).to_have_attribute("data-scorer", "ready")
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert [problem for page in pages for problem in page.problems] == []
