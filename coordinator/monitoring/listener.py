"""HTTP with bounds on how many connections there are, how long they last and what they send."""

import logging
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from socketserver import ThreadingTCPServer
from typing import Any

from coordinator.monitoring.exchange import Request, Response
from coordinator.monitoring.settings import DashboardSettings

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 32
MAX_HEAD_BYTES = 32 * 1024
CONNECTION_SECONDS = 15.0
POLL_SECONDS = 0.1

_SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Listener(ThreadingTCPServer):
    """Not an HTTPServer, which asks DNS for its own name and may hang on a poor link."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 2 * MAX_CONNECTIONS

    def __init__(self, settings: DashboardSettings, respond: Callable[[Request], Response]) -> None:
        self.address_family = socket.AF_INET6 if settings.is_ipv6 else socket.AF_INET
        self.respond = respond
        self._deadlines: dict[socket.socket, float] = {}
        self._lock = threading.Lock()
        super().__init__((settings.host, settings.port), _Handler)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        with self:
            threading.Thread(
                target=self.serve_forever, args=(POLL_SECONDS,), name="dashboard", daemon=True
            ).start()
            try:
                yield
            finally:
                self.shutdown()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        with self._lock:
            if has_room := len(self._deadlines) < MAX_CONNECTIONS:
                self._deadlines[request] = time.monotonic() + CONNECTION_SECONDS
        return has_room

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._deadlines.pop(request, None)
        super().shutdown_request(request)

    def service_actions(self) -> None:
        """Cuts overdue connections. A socket's own timeout would start anew with each byte."""
        with self._lock:
            for connection, deadline in self._deadlines.items():
                if deadline < time.monotonic():
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client may hang up at any time
            log.exception("the dashboard could not answer a request")


class _Handler(BaseHTTPRequestHandler):
    """Answers one request, and closes."""

    server: Listener

    def handle(self) -> None:
        head = bytearray()
        while line := self.rfile.readline(MAX_HEAD_BYTES - len(head)):
            head += line
            if line in (b"\r\n", b"\n"):
                self.rfile.close()
                self.rfile = BytesIO(head)
                self.handle_one_request()
                return

    def _answer(self) -> None:
        response = self.server.respond(Request(self.command, self.path, self.headers))
        self.send_response(response.status)
        if response.status != HTTPStatus.NOT_MODIFIED:
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(response.body)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _answer  # noqa: N815

    def end_headers(self) -> None:
        for name, value in _SAFETY_HEADERS.items():
            self.send_header(name, value)
        super().end_headers()

    def version_string(self) -> str:
        return "fedmq"

    def log_message(self, format: str, *args: Any) -> None:
        """An open page asks every two seconds, which would drown the coordinator's log."""
