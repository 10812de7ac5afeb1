"""A proxy for any S3 server that records, delays and refuses requests."""

from __future__ import annotations

import contextlib
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from email.message import Message
from http.client import HTTPConnection, HTTPException, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from support.processes import LOOPBACK

_ERRORS = {
    403: ("AccessDenied", "Access Denied"),
    500: ("InternalError", "The test made this request fail."),
    503: ("SlowDown", "The test throttled this request."),
}
_HOP_BY_HOP = {"connection", "expect", "keep-alive", "transfer-encoding"}
_BLOCK = 1 << 20


class Request(NamedTuple):
    method: str
    path: str
    """With its query string, still percent-encoded."""
    headers: Message
    """Looked up without regard to case."""


class S3Proxy:
    """Listens at ``endpoint`` and forwards to ``upstream``, Host header included, so signatures hold."""

    endpoint: str

    def __init__(self, upstream: str) -> None:
        self.upstream = upstream
        self.requests: list[Request] = []
        self.delay = 0.0
        self.refuse: Callable[[str, str], int | None] | None = None

    def reset(self) -> None:
        """Forget the requests seen so far, and stop delaying and refusing."""
        self.requests.clear()
        self.delay = 0.0
        self.refuse = None

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.endpoint = f"http://{LOOPBACK}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        for client in list(self._server.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingHTTPServer):
    # The default backlog of 5 makes a burst of connections wait a second for a retransmit.
    request_queue_size = 512

    def __init__(self, proxy: S3Proxy) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.proxy = proxy
        self.clients: set[socket.socket] = set()


class _Handler(BaseHTTPRequestHandler):
    # With HTTP/1.1 the base class keeps connections open and answers "Expect: 100-continue".
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self._upstream = HTTPConnection(urlsplit(self.server.proxy.upstream).netloc)
        self.server.clients.add(self.connection)
        try:
            super().handle()
        except (OSError, HTTPException):
            pass  # One side hung up. Hanging up on the other is what it would see with no proxy.
        finally:
            self.server.clients.discard(self.connection)
            self._upstream.close()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        proxy = self.server.proxy
        proxy.requests.append(Request(self.command, self.path, self.headers))
        body = self._read_body()
        if proxy.delay:
            time.sleep(proxy.delay)
        refuse = proxy.refuse
        if refuse and (status := refuse(self.command, self.path)):
            self._refuse(status)
        else:
            self._relay(self._forward(body))

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = _serve

    def _read_body(self) -> bytes:
        if "chunked" in self.headers.get("Transfer-Encoding", ""):
            return b"".join(self._read_chunks())
        return self._read(int(self.headers.get("Content-Length", 0)))

    def _read_chunks(self) -> Iterator[bytes]:
        while size := self._read_chunk_size():
            yield self._read(size)
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass

    def _read_chunk_size(self) -> int:
        if not (line := self.rfile.readline()):
            raise ConnectionError("The client left between chunks.")
        return int(line.partition(b";")[0], 16)

    def _read(self, size: int) -> bytes:
        # S3 stores nothing of an upload that was cut short, so never forward one.
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionError("The client left mid-upload.")
        return data

    def _forward(self, body: bytes) -> HTTPResponse:
        # Some servers hang up on an idle connection.
        if self._upstream.sock and select.select([self._upstream.sock], [], [], 0)[0]:
            self._upstream.close()
        self._upstream.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
        for name, value in self.headers.items():
            if name.lower() not in _HOP_BY_HOP:
                self._upstream.putheader(name, value)
        if body and "Content-Length" not in self.headers:
            self._upstream.putheader("Content-Length", str(len(body)))
        self._upstream.endheaders(body)
        return self._upstream.getresponse()

    def _relay(self, response: HTTPResponse) -> None:
        self.send_response_only(response.status, response.reason)
        for name, value in response.getheaders():
            if name.lower() not in _HOP_BY_HOP:
                self.send_header(name, value)
        first = b""
        if response.length is None:
            first = response.read()
            self.send_header("Content-Length", str(len(first)))
        self.end_headers()
        if first:
            self.wfile.write(first)
        while block := response.read(_BLOCK):
            self.wfile.write(block)
        if response.length:
            raise ConnectionError("The server left mid-download.")

    def _refuse(self, status: int) -> None:
        code, message = _ERRORS[status]
        body = (
            f'<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>{code}</Code><Message>{message}</Message></Error>'
        ).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/xml")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
