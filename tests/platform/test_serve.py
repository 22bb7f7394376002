import gzip
import mimetypes
from contextlib import closing
from http.client import HTTPConnection

import pytest

from observerbench.builder.serve import make_server
from observerbench.scoring.errors import InputError
from observerbench.scoring.storage.files import write_files

FILES = {
    "index.html": b"home",
    "404.html": b"lost",
    "a board/index.html": b"board",
    "live.mjs": b"export {};" * 100,
    "site.0a1b2c3d4e.css": b"p {}",
    "runtime-0a1b2c3d4e/pyodide.asm.wasm": b"\0asm",
}


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path / "site", FILES)
    return tmp_path / "site"


def ask(server, path, method="GET", encoding="identity"):
    with closing(HTTPConnection(*server.server_address, timeout=10)) as connection:
        connection.request(method, path, headers={"Accept-Encoding": encoding})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_it_listens_on_loopback_only(host, folder):
    assert host(folder).server_address[0] == "127.0.0.1"


def test_content_types_do_not_come_from_the_system(host, folder, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".mjs", "text/plain")
    server = host(folder)
    assert ask(server, "/live.mjs")[1].get_content_type() == "text/javascript"
    wasm = ask(server, "/runtime-0a1b2c3d4e/pyodide.asm.wasm")
    assert wasm[1].get_content_type() == "application/wasm"


@pytest.mark.parametrize("prefix", ["/a/b/", "a/b"])
def test_a_prefix_moves_the_whole_site(host, folder, prefix):
    server = host(folder, prefix)
    assert server.url.endswith("/a/b/")
    assert ask(server, "/a/b/?budget=4")[::2] == (200, b"home")
    assert ask(server, "/a/b/a%20board/")[::2] == (200, b"board")
    assert ask(server, "/a/b/nothing/")[::2] == (404, b"lost")
    assert ask(server, "/live.mjs")[0] == 404
    assert ask(server, "/a/b")[1]["Location"] == "/a/b/"


def test_a_folder_gains_its_slash_and_keeps_its_state(host, folder):
    status, headers, _ = ask(host(folder), "/a%20board?budget=4")
    assert (status, headers["Location"]) == (302, "/a%20board/?budget=4")


def test_gzip_is_sent_only_to_those_who_take_it(host, folder):
    server = host(folder)
    _, headers, body = ask(server, "/live.mjs", encoding="br, gzip;q=0.5")
    assert headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(body) == FILES["live.mjs"]
    assert ask(server, "/live.mjs", encoding="gzip;q=0")[2] == FILES["live.mjs"]


def test_head_gives_the_length_and_no_body(host, folder):
    _, headers, body = ask(host(folder), "/live.mjs", "HEAD")
    assert (headers["Content-Length"], body) == ("1000", b"")


def test_only_hashed_names_are_cached_for_long(host, folder):
    server = host(folder)
    lasting = {
        name
        for name in FILES
        if "immutable" in ask(server, "/" + name.replace(" ", "%20"))[1]["Cache-Control"]
    }
    assert lasting == {"site.0a1b2c3d4e.css", "runtime-0a1b2c3d4e/pyodide.asm.wasm"}


def test_nothing_outside_the_folder_is_served(host, folder):
    outside = folder.parent / "notes.txt"
    outside.write_text("private")
    (folder / "link.txt").symlink_to(outside)
    server = host(folder)
    for path in ["/../notes.txt", "/%2e%2e/notes.txt", f"/%2F{outside}", "/link.txt", "/%00"]:
        assert ask(server, path)[::2] == (404, b"lost")


def test_a_missing_site_and_a_taken_port_are_explained(host, folder):
    with pytest.raises(InputError, match="Run `observerbench build`"):
        make_server(folder / "absent", 0)
    port = host(folder).server_port
    with pytest.raises(InputError, match=f"Port {port} can't be used"):
        make_server(folder, port)
