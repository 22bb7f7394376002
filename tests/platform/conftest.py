import threading
from contextlib import ExitStack

import pytest

from observerbench.builder.serve import make_server


@pytest.fixture
def host():
    """Serves a folder on loopback until the test ends."""
    with ExitStack() as stack:

        def start(folder, prefix="/"):
            server = stack.enter_context(make_server(folder, 0, prefix))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OBSERVERBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
