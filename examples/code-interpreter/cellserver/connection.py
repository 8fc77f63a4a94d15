"""One client, with one request and its reply."""

import json
import os
import select
from http import HTTPStatus

from .outlet import PIECE_SIZE, Outlet
from .request import Request

STREAM_HEAD = (b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\n"
               b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n")
# With this much unsent, a kernel is made to wait for its client.
BACKLOG_MAX = 1 << 20


class Connection:
    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.closed = False
        self._outlet = Outlet(fd)
        self._request: Request | None = Request()
        self._ending = False

    def events(self) -> int:
        return select.POLLIN | (select.POLLOUT if self._outlet.pending else 0)

    def advance(self, events: int) -> Request | None:
        """Returns the request, once."""
        if events & select.POLLOUT:
            self._write(b"")
        if self.closed or events == select.POLLOUT:
            return None
        try:
            piece = os.read(self.fd, PIECE_SIZE)
        except BlockingIOError:
            return None
        except OSError:
            piece = b""
        if not piece:
            self._close()
        elif self._request and self._request.feed(piece):
            request, self._request = self._request, None
            return request
        return None

    def reply(self, status: int, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self._request = None
        self._ending = True
        self._write(f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: {kind}\r\n"
                    f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)

    def reply_json(self, value: object) -> None:
        self.reply(200, json.dumps(value).encode(), "application/json")

    def begin_stream(self) -> None:
        self._write(STREAM_HEAD)

    def stream(self, lines: bytes, last: bool = False) -> None:
        self._ending = last
        if lines:
            self._write(b"%x\r\n%b\r\n%b" % (len(lines), lines, b"0\r\n\r\n" if last else b""))

    def is_behind(self) -> bool:
        return not self.closed and len(self._outlet.pending) > BACKLOG_MAX

    def _write(self, data: bytes) -> None:
        if not self.closed:
            self._outlet.write(data)
            if self._ending and not self._outlet.pending:
                self._close()

    def _close(self) -> None:
        self.closed = True
        os.close(self.fd)
