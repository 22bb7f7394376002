"""The scorer in stock Firefox, which Playwright can't drive: a page drives the site and reports."""

import json
import queue
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from observerbench.builder.serve import CONTENT_TYPES
from observerbench.scoring import score_observer
from observerbench.scoring.storage.codec import disagreements

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# With no name resolved, it reaches nothing but the test's own server.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


@pytest.mark.skipif(FIREFOX is None, reason="Firefox is not installed")
def test_a_board_and_a_practice_page_score_as_python_does(built_site, root, tmp_path):
    reports = queue.Queue()

    class Handler(SimpleHTTPRequestHandler):
        extensions_map = CONTENT_TYPES

        def translate_path(self, path):
            driver = Path(__file__).with_name("firefox_smoke.html")
            return str(driver) if path == "/smoke.html" else super().translate_path(path)

        def do_POST(self):
            reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=built_site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/smoke.html"
        command = [FIREFOX, "--headless", "--no-remote", "--profile", tmp_path, address]
        with subprocess.Popen(command) as firefox:
            try:
                seen = reports.get(timeout=300)
            finally:
                firefox.terminate()
                server.shutdown()

    assert "error" not in seen, seen["error"]
    assert seen["leastLoss"] == 0
    local = score_observer("ioi_gpt2", root / "examples/effect_observer.py", measurements=160)
    assert list(disagreements(local, seen["result"], 1e-9)) == []
