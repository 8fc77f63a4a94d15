"""Parses one HTTP/1.1 request, from pieces of any size."""

import binascii
import json
import re
from typing import Any, TypeVar

# The head carries the sandbox's variables, of which Linux allows 2 MiB.
HEAD_MAX = 4 << 20
# Code, even with data pasted into it, is far smaller.
BODY_MAX = 64 << 20

NOT_TEXT = re.compile("[\0\ud800-\udfff]")

T = TypeVar("T")


class Refusal(Exception):
    """Becomes the reply."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def parse_size(text: bytes, base: int) -> int:
    try:
        if text.isalnum():
            return int(text, base)
    except ValueError:
        pass
    raise Refusal(400, "the request has a length that is not a number")


class Request:
    def __init__(self) -> None:
        self.method = ""
        self.path = ""
        self.headers: dict[bytes, bytes] = {}
        self.body = b""
        self._unread = bytearray()
        self._chunks = bytearray()

    def feed(self, piece: bytes) -> bool:
        """Returns whether the request is whole."""
        self._unread += piece
        if not self.method and not self._take_head():
            return False
        if b"transfer-encoding" in self.headers:
            return self._take_chunks()
        size = parse_size(self.headers.get(b"content-length", b"0"), 10)
        self._check_size(size)
        if len(self._unread) < size:
            return False
        self.body = bytes(self._unread[:size])
        return True

    def _take_line(self, ending: bytes) -> int:
        end = self._unread.find(ending)
        if (end if end >= 0 else len(self._unread)) > HEAD_MAX:
            raise Refusal(431, f"the request's head is over {HEAD_MAX >> 20} MiB")
        return end

    def _take_head(self) -> bool:
        end = self._take_line(b"\r\n\r\n")
        if end < 0:
            return False
        first, *lines = bytes(self._unread[:end]).split(b"\r\n")
        del self._unread[:end + 4]
        words = first.decode("latin-1").split(" ")
        if len(words) != 3 or not words[0] or not words[2].startswith("HTTP/1."):
            raise Refusal(400, "this is not an HTTP/1 request")
        self.method, self.path = words[0], words[1].partition("?")[0]
        for line in lines:
            name, _, value = line.partition(b":")
            self.headers[name.lower()] = value.strip()
        return True

    def _take_chunks(self) -> bool:
        while (end := self._take_line(b"\r\n")) >= 0:
            size = parse_size(bytes(self._unread[:end]).partition(b";")[0], 16)
            self._check_size(len(self._chunks) + size)
            start = end + 2
            if len(self._unread) < start + size + 2:
                break
            if size == 0:
                self.body = bytes(self._chunks)
                return True
            self._chunks += self._unread[start:start + size]
            del self._unread[:start + size + 2]
        return False

    def _check_size(self, size: int) -> None:
        if size > BODY_MAX:
            raise Refusal(413, f"the request is over {BODY_MAX >> 20} MiB; upload data as a file")

    def fields(self) -> dict[str, Any]:
        try:
            fields = json.loads(self.body.decode() or "{}")
        except (ValueError, RecursionError) as error:
            raise Refusal(400, f"the body is not JSON: {error}") from None
        if not isinstance(fields, dict):
            raise Refusal(400, "the body must be a JSON object")
        return fields

    def sandbox_variables(self) -> dict[str, str]:
        """They were chosen after this process started, so `hardtack serve` sends them along."""
        try:
            pairs = binascii.a2b_base64(self.headers.get(b"x-sandbox-variables", b""))
        except binascii.Error:
            raise Refusal(400, "X-Sandbox-Variables is not base64") from None
        parts = (pair.partition("=") for pair in pairs.decode(errors="replace").split("\0"))
        return {name: value for name, _, value in parts if name}


def optional(fields: dict[str, Any], name: str, kind: type[T]) -> T | None:
    value = fields.get(name)
    if value is None or isinstance(value, kind):
        return value
    raise Refusal(400, f"{name} must be {'an object' if kind is dict else 'a string'}")


def variables(fields: dict[str, Any], name: str) -> dict[str, str]:
    given: dict[str, str] = optional(fields, name, dict) or {}
    for key, value in given.items():
        if not key or "=" in key or not isinstance(value, str) or NOT_TEXT.search(key + value):
            raise Refusal(400, f"{name} has {key!r}, which cannot be an environment variable")
    return given
