"""The routes, and the loop that serves them."""

import contextlib
import math
import os
import select
import signal
import socket
import time
import uuid
from typing import Iterable

from .connection import Connection
from .context import KEEPALIVE_PERIOD, Cell, Context
from .languages import ALIASES, Language
from .request import Refusal, Request, optional, variables

# Together these keep the server's descriptors below process.PRIVATE_FD.
CONNECTIONS_MAX = 256
CONTEXTS_MAX = 100
# Python's SDK would take each keepalive as a reason not to time out.
AGENTS_TO_KEEP_ALIVE = (b"node", b"undici")


class Server:
    def __init__(self, languages: list[Language]) -> None:
        """The first language is for cells that name none."""
        self._home = os.path.expanduser("~")
        self._languages = {language.name: language for language in languages}
        self._first_language = languages[0].name
        self._contexts: dict[str, Context] = {}
        self._connections: list[Connection] = []
        self.defaults = {each.name: self._add_context(each, self._home) for each in languages}
        # A new kernel has this handler until it sets its own.
        signal.signal(signal.SIGINT, lambda number, frame: None)

    def serve(self, port: int, rehearsal_path: str | None = None) -> None:
        listener = socket.create_server(("127.0.0.1", port), backlog=CONNECTIONS_MAX)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listeners = {listener.fileno(): listener}
        if rehearsal_path:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(rehearsal_path)
            door = socket.create_server(rehearsal_path, family=socket.AF_UNIX)
            listeners[door.fileno()] = door
        while True:
            ready = self._wait(listeners)
            for connection in self._connections:
                if connection.fd in ready and not connection.closed:
                    self._attend(connection, ready[connection.fd])
            now = time.monotonic()
            for context in self._contexts.values():
                context.advance(ready, now)
            self._connections = [each for each in self._connections if not each.closed]
            for fd, each in listeners.items():
                if fd in ready:
                    self._connections.append(Connection(each.accept()[0].detach()))

    def _wait(self, listeners: Iterable[int]) -> dict[int, int]:
        events = {connection.fd: connection.events() for connection in self._connections}
        if len(self._connections) < CONNECTIONS_MAX:
            for fd in listeners:
                events[fd] = select.POLLIN
        deadline = math.inf
        for context in self._contexts.values():
            deadline = min(deadline, context.watch(events))
        poller = select.poll()
        for fd, wanted in events.items():
            poller.register(fd, wanted)
        seconds = max(deadline - time.monotonic(), 0)
        return dict(poller.poll(None if seconds == math.inf else seconds * 1000))

    def _attend(self, connection: Connection, events: int) -> None:
        try:
            if request := connection.advance(events):
                self._route(request, connection)
        except Refusal as refusal:
            connection.reply(refusal.status, str(refusal).encode(errors="replace"))

    def _route(self, request: Request, client: Connection) -> None:
        match request.method, *request.path.split("/")[1:]:
            case "POST", "execute":
                self._execute(request, client)
            case "GET", "health":
                client.reply_json("OK")
            case "GET", "contexts":
                client.reply_json([context.describe() for context in self._contexts.values()])
            case "POST", "contexts":
                client.reply_json(self._create_context(request).describe())
            case "POST", "contexts", identifier, "restart":
                self._context(identifier).stop("ContextRestarting", "The context was restarted.")
                client.reply_json(None)
            case "DELETE", "contexts", identifier:
                context = self._context(identifier)
                context.stop("ContextRemoved", "The context was removed.")
                del self._contexts[context.identifier]
                client.reply_json(None)
            case _:
                raise Refusal(404, f"the interpreter has no {request.method} {request.path}")

    def _execute(self, request: Request, client: Connection) -> None:
        fields = request.fields()
        code = optional(fields, "code", str)
        identifier = optional(fields, "context_id", str)
        language = optional(fields, "language", str)
        if code is None:
            raise Refusal(400, "code is missing")
        if identifier and language:
            raise Refusal(400, "give context_id or language, not both")
        keep_alive = request.headers.get(b"user-agent", b"").startswith(AGENTS_TO_KEEP_ALIVE)
        cell = Cell(client, code, request.sandbox_variables(), variables(fields, "env_vars"),
                    time.monotonic() + KEEPALIVE_PERIOD if keep_alive else math.inf,
                    silent=fields.get("silent") is True)
        context = self._context(identifier) if identifier else self._default(language)
        context.waiting.append(cell)
        client.begin_stream()

    def _language(self, name: str | None) -> Language:
        key = (name or self._first_language).strip().lower()
        if language := self._languages.get(ALIASES.get(key, key)):
            return language
        # The JavaScript SDK shows the text of a 404, and of no other refusal.
        raise Refusal(404, f"no kernel runs {name!r}; there are {', '.join(self._languages)}")

    def _default(self, name: str | None) -> Context:
        language = self._language(name)
        if self.defaults[language.name].identifier not in self._contexts:
            self.defaults[language.name] = self._add_context(language, self._home)
        return self.defaults[language.name]

    def _context(self, identifier: str) -> Context:
        if identifier == "default":
            return self._default(None)
        if identifier not in self._contexts:
            raise Refusal(404, f"context {identifier} was not found")
        return self._contexts[identifier]

    def _create_context(self, request: Request) -> Context:
        fields = request.fields()
        language = self._language(optional(fields, "language", str))
        given = optional(fields, "cwd", str) or self._home
        if len(self._contexts) >= CONTEXTS_MAX:
            raise Refusal(429, f"there are {CONTEXTS_MAX} contexts already; remove one")
        try:
            folder = os.path.normpath(os.path.join(self._home, os.path.expanduser(given)))
            os.makedirs(folder, exist_ok=True)
            os.stat(os.path.join(folder, "."))
        except (OSError, ValueError) as error:
            raise Refusal(404, f"cannot work in {given!r}: {error}") from None
        return self._add_context(language, folder)

    def _add_context(self, language: Language, folder: str) -> Context:
        context = Context(str(uuid.uuid4()), language, folder)
        self._contexts[context.identifier] = context
        return context
