"""Runs cells, one after another, in one namespace."""

import ast
import asyncio
import ctypes
import inspect
import io
import json
import linecache
import os
import signal
import sys
from types import CodeType, FrameType
from typing import Any

from .. import memory, messages
from ..languages import Order
from . import figures, formats, randomness
from .shell import make_shell

COMPILE_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
C_UNBUFFERED = 2


class PythonKernel:
    def __init__(self) -> None:
        self.touch_memory_first = False
        self.replies: io.BufferedIOBase = io.BytesIO()
        self.shell = make_shell(self._send)
        self._running = False
        self._loop: asyncio.AbstractEventLoop | None = None

    def serve(self, orders: int, replies: int) -> None:
        pid = os.getpid()
        self.replies = open(replies, "wb")
        sys.stdout = open(1, "w", 1, "utf-8", "backslashreplace", closefd=False)
        sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)
        streams = sys.stdout, sys.stderr
        libc = ctypes.CDLL(None)
        libc.setvbuf(ctypes.c_void_p.in_dll(libc, "stdout"), None, C_UNBUFFERED, 0)
        sys.path[0] = ""
        sys.argv = [""]
        signal.signal(signal.SIGINT, self._interrupt)
        identity = randomness.Identity()
        if self.touch_memory_first:
            memory.touch_all()
        for line in open(orders, "rb"):
            identity.check()
            self.run(json.loads(line.decode()))
            for stream in streams:
                if not stream.closed:
                    stream.flush()
            if os.getpid() != pid:
                os._exit(0)  # The cell forked, and this is the child.
            self._send(messages.END)

    def _send(self, line: bytes) -> None:
        self.replies.write(line)
        self.replies.flush()

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._running:
            raise KeyboardInterrupt

    def run(self, order: Order) -> None:
        before = {name: os.environ.get(name, None) for name in order["cell_variables"]}
        before.update((name, value) for name, value in order["lasting_variables"].items()
                      if name in before)
        self.shell.execution_count = order["number"]
        for step in self._run_code, self._show_figures:
            try:
                try:
                    self._running = True
                    step(order)
                finally:
                    self._running = False
            except BaseException:
                self.shell.showtraceback()
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def _show_figures(self, order: Order) -> None:
        figures.show()

    def _run_code(self, order: Order) -> None:
        for name, text in (order["lasting_variables"] | order["cell_variables"]).items():
            os.environ[name] = text
        name = f"<cell {order['number']}>"
        code, tree = self._parse(order["code"], name)
        linecache.cache[name] = (len(code), None, code.splitlines(True), name)
        last, is_quiet = None, False
        if tree.body and isinstance(statement := tree.body[-1], ast.Expr):
            tree.body.pop()
            last = compile(ast.Expression(statement.value), name, "eval", COMPILE_FLAGS, True)
            line = code.encode().splitlines()[(statement.end_lineno or 0) - 1]
            is_quiet = line[statement.end_col_offset:].lstrip().startswith(b";")
        if tree.body:
            self._evaluate(compile(tree, name, "exec", COMPILE_FLAGS, True))
        if last and (value := self._evaluate(last)) is not None and not is_quiet:
            self.shell.user_ns["_"] = value
            if bundle := formats.bundle_of(value, self.shell.display_formatter):
                self._send(formats.result(bundle, is_main=True))

    def _parse(self, code: str, name: str) -> tuple[str, ast.Module]:
        """IPython's syntax is slow to look for, so plain Python is tried first."""
        flags = COMPILE_FLAGS | ast.PyCF_ONLY_AST
        word = code.strip().partition(" ")[0]
        if word in self.shell.user_ns or word not in self.shell.magics_manager.magics["line"]:
            try:
                return code, compile(code, name, "exec", flags, True)
            except SyntaxError:
                pass
        code = self.shell.transform_cell(code)
        return code, compile(code, name, "exec", flags, True)

    def _evaluate(self, code: CodeType) -> Any:
        value = eval(code, self.shell.user_ns)
        if not code.co_flags & inspect.CO_COROUTINE:
            return value
        # The loop runs only for such cells, so that the others can call asyncio.run().
        if not self._loop or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(value)
        try:
            return self._loop.run_until_complete(task)
        finally:
            if task.cancel():
                self._loop.run_until_complete(asyncio.wait([task]))
