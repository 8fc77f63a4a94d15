"""A context: one kernel, started when it is needed, that runs cells in turn."""

import math
import select
import signal

from . import messages
from .connection import Connection
from .languages import Language
from .outlet import PIECE_SIZE
from .process import Process

# Output gathers for this long, in seconds, so that a loop of prints is not a message for each.
GATHER_TIME = 0.05
# A signal can come too early, or be caught by an inner loop.
INTERRUPT_PERIOD = 2.0
# A cell that has ignored interrupts for this long is killed, if another is waiting.
INTERRUPT_PATIENCE = 20.0
# Node's fetch gives up after five silent minutes.
KEEPALIVE_PERIOD = 60.0


class Cell:
    def __init__(self, client: Connection, code: str, sandbox_variables: dict[str, str],
                 variables: dict[str, str], keepalive_at: float, silent: bool) -> None:
        self.client = client
        self.code = code
        self.is_counted = bool(code.strip()) and not silent
        self.sandbox_variables = sandbox_variables
        self.variables = variables
        self.keepalive_at = keepalive_at
        self.abandoned_at = math.inf
        self.interrupt_at = math.inf


class Context:
    def __init__(self, identifier: str, language: Language, folder: str) -> None:
        self.identifier = identifier
        self.language = language
        self.folder = folder
        self.waiting: list[Cell] = []
        self._running: Cell | None = None
        self._process: Process | None = None
        self._count = 0
        self._given_variables: dict[str, str] = {}
        self._gather_until = math.inf
        self._output_floods = False
        self._notice = ""

    def describe(self) -> dict[str, str]:
        return {"id": self.identifier, "language": self.language.name, "cwd": self.folder}

    def start(self) -> Process:
        if not self._process:
            self._process = Process(self.language, self.folder)
            self._count = 0
            self._given_variables = {}
        return self._process

    def stop(self, error_name: str, reason: str) -> None:
        """Ends the kernel and every cell, at a client's request."""
        if self._process:
            self._process.end()
        for cell in self._cells():
            cell.client.stream(messages.error(error_name, reason) + messages.END, last=True)
        self._process = self._running = None
        self._notice = ""
        self.waiting = []

    def _cells(self) -> list[Cell]:
        return [self._running, *self.waiting] if self._running else self.waiting

    def watch(self, events: dict[int, int]) -> float:
        """Adds the descriptors to wait for, and returns when to advance without them."""
        deadline = math.inf
        for cell in self._cells():
            deadline = min(deadline, cell.keepalive_at, cell.interrupt_at)
        if not self._process:
            return deadline
        events[self._process.exit_fd] = select.POLLIN
        if self._process.orders.pending:
            events[self._process.orders.fd] = select.POLLOUT
        if self._running and self._running.client.is_behind():
            return deadline
        gathering = self._gather_until != math.inf
        for fd in self._process.open_fds:
            if not gathering or fd == self._process.replies_fd:
                events[fd] = select.POLLIN
        return min(deadline, self._gather_until)

    def advance(self, ready: dict[int, int], now: float) -> None:
        if process := self._process:
            if process.orders.fd in ready:
                process.orders.write()
            if not process.open_fds.isdisjoint(ready):
                self._gather_until = now if self._output_floods else now + GATHER_TIME
            if process.exit_fd in ready or process.replies_fd in ready or now >= self._gather_until:
                self._relay(process)
            if process.exit_fd in ready:
                self._lose(process.end())
        if self.waiting:
            self.waiting = [cell for cell in self.waiting if not cell.client.closed]
        if self._running and self._running.client.closed:
            self._interrupt(self._running, now)
        while self.waiting and not self._running:
            self._begin(self.waiting.pop(0), now)
        for cell in self._cells():
            if now >= cell.keepalive_at:
                cell.keepalive_at = now + KEEPALIVE_PERIOD
                cell.client.stream(messages.KEEPALIVE)

    def _begin(self, cell: Cell, now: float) -> None:
        if self._process and self._gather_until != math.inf:
            self._relay(self._process)  # It was printed before this cell.
        try:
            process = self.start()
        except OSError as error:
            failure = messages.error("KernelError", f"cannot start a kernel: {error.strerror}")
            cell.client.stream(failure + messages.END, last=True)
            return
        if cell.is_counted:
            self._count += 1
        # Each is given once, so that a cell can change it for good.
        news = {name: value for name, value in cell.sandbox_variables.items()
                if self._given_variables.get(name) != value}
        self._given_variables.update(news)
        process.orders.write(self.language.encode({
            "code": cell.code, "number": self._count,
            "lasting_variables": news, "cell_variables": cell.variables}))
        self._running = cell
        if self._notice:
            cell.client.stream(messages.output("stderr", self._notice + "\n"))
            self._notice = ""

    def _relay(self, process: Process) -> None:
        output, reply = process.collect()
        self._gather_until = math.inf
        self._output_floods = len(output) > PIECE_SIZE // 2
        if not self._running:
            return
        # A thread of the cell may have displayed something after the end.
        reply, end, _ = reply.partition(messages.END)
        if end:
            reply += messages.line("number_of_executions", execution_count=self._count) + end
        self._running.client.stream(output + reply, last=bool(end))
        if end:
            self._running = None

    def _interrupt(self, cell: Cell, now: float) -> None:
        assert self._process
        if cell.abandoned_at == math.inf:
            cell.abandoned_at = cell.interrupt_at = now
        if self.waiting and now >= cell.abandoned_at + INTERRUPT_PATIENCE:
            self._process.end()
            self._lose("was killed, as an earlier cell could not be interrupted")
        elif now >= cell.interrupt_at:
            self._process.signal(signal.SIGINT)
            cell.interrupt_at = now + INTERRUPT_PERIOD

    def _lose(self, how: str) -> None:
        """Tells the running cell's client that the kernel is gone, or else the next one's."""
        text = f"The kernel {how}. A new one takes its place, without its variables."
        if self._running and not self._running.client.closed:
            self._running.client.stream(messages.error("KernelDied", text) + messages.END, True)
        else:
            self._notice = text
        self._process = self._running = None
