"""Serving a built site on loopback, as a good static host would."""

import gzip
import re
import sys
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import quote, unquote

from ..scoring.errors import InputError

LOOPBACK = "127.0.0.1"
# Our own table: the system's can be wrong for .mjs and .wasm, and browsers then refuse them.
CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".ico": "image/x-icon",
    ".ipynb": "application/json",
    ".jpg": "image/jpeg",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".jsonl": "text/plain; charset=utf-8",
    ".md": "text/plain; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".png": "image/png",
    ".py": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
    ".webp": "image/webp",
    ".woff2": "font/woff2",
    ".xml": "application/xml",
    ".yaml": "text/plain; charset=utf-8",
    ".zip": "application/zip",
}
ALREADY_COMPRESSED = {".jpg", ".png", ".webp", ".woff2", ".zip"}
# Eight or more hex digits that are a whole part of a name: site.0a1b2c3d.css, static-0a1b2c3d/.
CONTENT_HASH = re.compile(r"(?:^|[/.-])[0-9a-f]{8,64}[/.]")


class SiteServer(ThreadingHTTPServer):
    # On Windows this option would let a second server share the port unnoticed.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 64

    def __init__(self, folder: Path, port: int, prefix: str) -> None:
        self.folder = folder.resolve()
        self.prefix = "/".join(["", *filter(None, prefix.split("/")), ""])
        super().__init__((LOOPBACK, port), SiteHandler)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}{quote(self.prefix)}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without HTTPServer's look-up of the host's name
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a visitor left mid-download
            super().handle_error(request, client_address)


class SiteHandler(BaseHTTPRequestHandler):
    server: SiteServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, mark, query = self.path.partition("?")
        address = unquote(path)
        if file := self._find(f"{address}index.html" if address.endswith("/") else address):
            self._send_file(HTTPStatus.OK, file)
        elif self._find(f"{address}/index.html"):
            # Relative links need the closing slash.
            location = f"/{quote(address.strip('/'))}/{mark}{query}"
            self._send(HTTPStatus.FOUND, {"Location": location}, b"")
        elif page := self._find(f"{self.server.prefix}404.html"):
            self._send_file(HTTPStatus.NOT_FOUND, page)
        else:
            self._send(HTTPStatus.NOT_FOUND, {"Content-Type": CONTENT_TYPES[".txt"]}, b"Not found")

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def _find(self, address: str) -> Path | None:
        folder, prefix = self.server.folder, self.server.prefix
        if not address.startswith(prefix):
            return None
        try:
            file = (folder / address.removeprefix(prefix)).resolve()
            return file if file.is_relative_to(folder) and file.is_file() else None
        except (OSError, ValueError):
            return None

    def _send_file(self, status: HTTPStatus, file: Path) -> None:
        name = file.relative_to(self.server.folder).as_posix()
        lasting = file.suffix != ".html" and CONTENT_HASH.search(name)
        headers = {
            "Content-Type": CONTENT_TYPES.get(file.suffix, "application/octet-stream"),
            "Cache-Control": "public, max-age=31536000, immutable" if lasting else "no-cache",
            "Vary": "Accept-Encoding",
            "X-Content-Type-Options": "nosniff",
        }
        body = file.read_bytes()
        if file.suffix not in ALREADY_COMPRESSED and self._accepts_gzip():
            headers["Content-Encoding"] = "gzip"
            body = _compressed(body)
        self._send(status, headers, body)

    def _accepts_gzip(self) -> bool:
        offers = self.headers.get("Accept-Encoding", "").replace(" ", "").split(",")
        return any(re.fullmatch(r"gzip(;q=(1|0\.0*[1-9]).*)?", offer) for offer in offers)

    def _send(self, status: HTTPStatus, headers: dict[str, str], body: bytes) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


@lru_cache(maxsize=128)
def _compressed(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=6, mtime=0)


def make_server(folder: Path, port: int, prefix: str = "/") -> SiteServer:
    """A server that is bound but not yet serving. Port 0 takes any free port."""
    if not folder.is_dir():
        raise InputError(f"{folder} holds no site. Run `observerbench build` first.")
    try:
        return SiteServer(folder, port, prefix)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or "ports run from 0 to 65535"
        raise InputError(f"Port {port} can't be used: {cause}. Choose another.") from None
