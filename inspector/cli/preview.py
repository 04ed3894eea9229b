"""The server for `report --watch --open`. It serves pages from memory, and never opens a requested path."""

import hashlib
import secrets
from collections.abc import Iterable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import NamedTuple
from urllib.parse import quote, unquote

from inspector.render.html.markup import with_reloading

_LOOPBACK = "127.0.0.1"


class _Page(NamedTuple):
    content: bytes
    version: str


class Preview(ThreadingHTTPServer):
    def __init__(self, pages: Iterable[Path]) -> None:
        super().__init__((_LOOPBACK, 0), _Handler)
        self.host = f"{_LOOPBACK}:{self.server_port}"
        self._folder = f"/{secrets.token_urlsafe(12)}/"  # other users of the machine can reach the port too
        self.publish(pages)
        Thread(target=self.serve_forever, daemon=True).start()

    def address_of(self, page: Path) -> str:
        return f"http://{self.host}{self._folder}{quote(page.name)}"

    def publish(self, pages: Iterable[Path]) -> None:
        self.pages = {self._folder + page.name: _read(page) for page in pages if page.is_file()}

    def handle_error(self, *_: object) -> None:
        """Ignores the connections that a browser drops when it reloads."""


def _read(page: Path) -> _Page:
    html = page.read_text(encoding="utf-8")
    version = f'"{hashlib.sha256(html.encode()).hexdigest()}"'
    return _Page(with_reloading(html, version).encode(), version)


class _Handler(BaseHTTPRequestHandler):
    server: Preview

    def do_HEAD(self) -> None:
        self._answer()

    def do_GET(self) -> None:
        self.wfile.write(self._answer())

    def _answer(self) -> bytes:
        """Sends the headers and returns the body. Checking `Host` blocks DNS rebinding."""
        page = self.server.pages.get(unquote(self.path))
        if self.headers["Host"] not in (self.server.host, f"localhost:{self.server.server_port}"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif page is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page.content)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("ETag", page.version)
            self.end_headers()
            return page.content
        return b""

    def log_message(self, *_: object) -> None:
        pass
