#!/usr/bin/env python3
"""Stands in front of a real registry on loopback, and misbehaves in the ways that it is told to.

It also serves as an HTTP proxy that leads to that registry alone, whatever host is asked for.
Each request adds a line to the log: SECONDS METHOD STATUS PATH.
"""

import argparse
import base64
import http.client
import http.server
import json
import os
import re
import secrets
import select
import socket
import ssl
import threading
import time
import urllib.parse

import hosted_rules

PASSWORD = "Basic " + base64.b64encode(b"alice:CANARY").decode()
SIGNED_QUERY = "signature=a%2Fb%3D&expires=1"
Headers = dict[str, str]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("port", type=int)
    add("upstream", type=int)
    add("log")
    add("--tls", metavar="PREFIX", help="speak only TLS, with PREFIX.pem and PREFIX.key")
    add("--tokens", type=float, metavar="SECONDS", help="demand tokens that last this long")
    add("--realm", help="name this as the place to get them")
    add("--proxy", action="store_true", help="demand alice's password as a proxy")
    add("--redirect", type=int, metavar="PORT", help="send blob downloads to this port")
    add("--storage", action="store_true", help="be that port: want the query and no credentials")
    add("--expire", action="store_true", help="refuse every second request for a URL")
    add("--busy", metavar="SECONDS", help="answer each kind of request with 429 twice")
    add("--cut", type=int, metavar="COUNT", default=0, help="cut this many large blobs in half")
    add("--corrupt", action="store_true", help="change a byte of each large blob")
    add("--ignore-range", action="store_true")
    add("--stall", nargs=2, metavar=("COUNT", "FILE"), help="after COUNT blobs, wait for FILE")
    add("--mood", metavar="FILE", help="stall, hang-up, corrupt or a status, while FILE says so")
    add("--relative", action="store_true", help="give upload locations that are relative and move")
    add("--body-limit", type=int, help="answer larger uploads with 413")
    add("--hosted", action="store_true", help="refuse what any hosted registry would")
    add("--rate", type=float, help="answer requests beyond so many a second with 429")
    add("--refuse", nargs=2, metavar=("PATTERN", "STATUS"), help="match against METHOD PATH")
    add("--lose-uploads", type=int, default=0, help="hang up after this many stored uploads")
    add("--upload-delay", type=float, default=0, metavar="SECONDS")
    return parser.parse_args()


OPTIONS = parse_options()
LOCK = threading.Lock()
COUNTS: dict[str, int] = {}
TOKENS: dict[str, float] = {}
LOCATIONS: dict[str, str] = {}
BUCKET = hosted_rules.Bucket(OPTIONS.rate or 0)


def count(name: str) -> int:
    with LOCK:
        COUNTS[name] = COUNTS.get(name, 0) + 1
        return COUNTS[name]


def await_mood() -> str:
    """A request keeps one mood, or it could slip through between two that both fail it."""
    while OPTIONS.mood:
        with open(OPTIONS.mood, encoding="utf-8") as file:
            if (mood := file.read().strip()) != "stall":
                return mood
        time.sleep(0.05)
    return ""


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    mood = ""

    def log_message(self, *_: object) -> None:
        pass

    def note(self, status: int) -> None:
        with LOCK, open(OPTIONS.log, "a", encoding="utf-8") as log:
            print(f"{time.monotonic():.3f} {self.command} {status} {self.path}", file=log)

    def answer(self, status: int, headers: Headers, body: bytes = b"", cut: bool = False) -> None:
        self.note(status)
        self.send_response(status)
        for name, value in {"content-length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut

    def give_token(self, body: bytes) -> None:
        form = urllib.parse.parse_qs(body.decode())
        if self.headers["authorization"] != PASSWORD and form.get("refresh_token") != ["RE+FRESH"]:
            return self.answer(401, {}, b'{"details": "incorrect username or password"}')
        token = secrets.token_hex()
        TOKENS[f"Bearer {token}"] = time.monotonic() + OPTIONS.tokens
        self.answer(200, {}, json.dumps({"access_token" if form else "token": token}).encode())

    def challenge(self, path: str) -> Headers:
        realm = OPTIONS.realm or f"http://127.0.0.1:{OPTIONS.port}/token"
        name = re.match(r"/v2/(.+?)/(blobs|manifests)/", path)
        scope = f',scope="repository:{name[1]}:push,pull"' if name else ""
        return {"www-authenticate": f'Bearer realm="{realm}",service="mock"{scope}'}

    def refusal(self, path: str, body: bytes) -> tuple[int, Headers] | None:
        kind = self.command + re.sub(r"(blobs/uploads|blobs|manifests)/.*|\?.*", r"\1", path)
        if self.mood.isdigit():
            return int(self.mood), {}
        if OPTIONS.proxy and self.headers["proxy-authorization"] != PASSWORD:
            return 407, {"proxy-authenticate": "Basic"}
        if OPTIONS.busy and path != "/v2/" and count(kind) <= 2:
            return 429, {"retry-after": OPTIONS.busy}
        if OPTIONS.rate and path != "/v2/" and not BUCKET.take():
            return 429, {}
        if OPTIONS.tokens and TOKENS.get(self.headers["authorization"], 0) < time.monotonic():
            return 401, self.challenge(path)
        if OPTIONS.storage and (self.headers["authorization"] or not path.endswith(SIGNED_QUERY)):
            return 400, {}
        if OPTIONS.expire and count(path) % 2 == 0:
            return 403, {}
        if OPTIONS.redirect and kind.startswith("GET") and kind.endswith("blobs"):
            return 307, {"location": f"http://127.0.0.1:{OPTIONS.redirect}{path}?{SIGNED_QUERY}"}
        if OPTIONS.body_limit and len(body) > OPTIONS.body_limit:
            return 413, {}
        if OPTIONS.refuse and re.match(OPTIONS.refuse[0], f"{self.command} {path}"):
            return int(OPTIONS.refuse[1]), {}
        return None

    def forward(self, path: str, body: bytes) -> tuple[int, Headers, bytes]:
        headers = {name.lower(): value for name, value in self.headers.items()}
        if OPTIONS.ignore_range:
            headers.pop("range", None)
        if moved := re.search(r"\?s=(\d+)(&digest=.*)?$", path):
            if moved[1] not in LOCATIONS:
                return 404, {}, b""
            path = LOCATIONS.pop(moved[1]) + (moved[2] or "")
        connection = http.client.HTTPConnection("127.0.0.1", OPTIONS.upstream)
        connection.request(self.command, path, body, headers)
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        headers.pop("transfer-encoding", None)
        if OPTIONS.relative and "/uploads/" in headers.get("location", ""):
            number = str(count("location"))
            LOCATIONS[number] = "/" + headers["location"].split("/", 3)[3]
            headers["location"] = f"session?s={number}"
        return response.status, headers, response.read()

    def blob(self, digest: str) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", OPTIONS.upstream)
        connection.request("GET", re.sub(r"/manifests/[^/]*$", f"/blobs/{digest}", self.path))
        return connection.getresponse().read()

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        path = re.sub(r"^http://[^/]*", "", self.path)
        self.mood = await_mood()
        if self.mood == "hang-up":
            self.close_connection = True
            return self.note(0)
        if path.startswith("/token"):
            return self.give_token(body)
        if refusal := self.refusal(path, body):
            return self.answer(*refusal)
        if OPTIONS.hosted and (rule := hosted_rules.refusal(self.command, path, body, self.blob)):
            return self.answer(rule[0], {}, rule[1])
        time.sleep(OPTIONS.upload_delay if body else 0)
        status, headers, content = self.forward(path, body)
        if body and "/uploads/" in path and count("upload") <= OPTIONS.lose_uploads:
            self.close_connection = True
            return self.note(0)
        is_large = self.command == "GET" and "/blobs/" in path and len(content) > 32768
        if is_large and OPTIONS.stall and count("blob") > int(OPTIONS.stall[0]):
            self.note(102)
            while not os.path.exists(OPTIONS.stall[1]):
                time.sleep(0.05)
        if is_large and (OPTIONS.corrupt or self.mood == "corrupt"):
            content = content[:1000] + bytes([content[1000] ^ 1]) + content[1001:]
        self.answer(status, headers, content, cut=is_large and count("cut") <= OPTIONS.cut)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def do_CONNECT(self) -> None:
        if refusal := self.refusal(self.path, b""):
            return self.answer(*refusal)
        self.answer(200, {})
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", OPTIONS.upstream)) as upstream:
            other_end = {upstream: self.connection, self.connection: upstream}
            while True:
                ready = select.select(list(other_end), [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return None
                other_end[ready].sendall(data)


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_: object) -> None:
        """Clients hang up on purpose here."""


SERVER = Server(("127.0.0.1", OPTIONS.port), Handler)
if OPTIONS.tls:
    CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    CONTEXT.load_cert_chain(f"{OPTIONS.tls}.pem", f"{OPTIONS.tls}.key")
    SERVER.socket = CONTEXT.wrap_socket(SERVER.socket, server_side=True)
SERVER.serve_forever()
