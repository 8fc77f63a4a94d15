"""A kernel, as the server sees it: a process group and four pipes."""

import codecs
import contextlib
import fcntl
import os
import select
import signal
import traceback

from . import messages
from .languages import Language
from .outlet import PIECE_SIZE, Outlet

# Above all of the server's descriptors, and any that a cell is likely to name.
PRIVATE_FD = 900
Decoder = codecs.getincrementaldecoder("utf-8")


def become_kernel(language: Language, folder: str, ends: list[int]) -> None:
    os.setpgid(0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(ends[2], 1)
    os.dup2(ends[3], 2)
    orders, replies = (fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, PRIVATE_FD) for fd in ends[:2])
    os.closerange(3, PRIVATE_FD)
    # When memory runs out, the server must be left to say so.
    with open("/proc/self/oom_score_adj", "w") as score:
        score.write("500")
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    os.environ["PWD"] = folder
    language.serve(orders, replies)


class Process:
    def __init__(self, language: Language, folder: str) -> None:
        orders, replies, stdout, stderr = (os.pipe() for _ in range(4))
        theirs = [orders[0], replies[1], stdout[1], stderr[1]]
        self._fds = [orders[1], replies[0], stdout[0], stderr[0]]
        try:
            self._pid = os.fork()
        except OSError:
            for fd in theirs + self._fds:
                os.close(fd)
            raise
        if self._pid == 0:
            try:
                become_kernel(language, folder, theirs)
            except BaseException:
                os.write(2, traceback.format_exc().encode(errors="replace"))
            finally:
                os._exit(1)
        with contextlib.suppress(OSError):
            os.setpgid(self._pid, self._pid)
        for fd in theirs:
            os.close(fd)

        # Its children may keep the pipes open, so those cannot tell of its end.
        self.exit_fd = os.pidfd_open(self._pid)
        self._fds.append(self.exit_fd)
        self.orders = Outlet(orders[1])
        self.replies_fd = replies[0]
        self._streams = {stdout[0]: ("stdout", Decoder("replace")),
                         stderr[0]: ("stderr", Decoder("replace"))}
        self.open_fds = {self.replies_fd, *self._streams}
        self._unfinished_line = bytearray()
        self._poller = select.poll()
        for fd in self.open_fds:
            self._poller.register(fd, select.POLLIN)

    def _read(self, fd: int) -> bytes:
        piece = os.read(fd, PIECE_SIZE)
        if not piece:
            self.open_fds.remove(fd)
            self._poller.unregister(fd)
        return piece

    def collect(self) -> tuple[bytes, bytes]:
        """Returns the lines that are there now: those of the output, and those of the reply."""
        ready = [fd for fd, _ in self._poller.poll(0)]
        reply = b""
        if self.replies_fd in ready:
            piece = self._read(self.replies_fd)
            whole, newline, rest = piece.rpartition(b"\n")
            if newline:
                reply = bytes(self._unfinished_line) + whole + newline
                self._unfinished_line.clear()
            self._unfinished_line += rest
            # All that was printed before these lines is in its pipe by now.
            ready = [fd for fd, _ in self._poller.poll(0)]
        output = b""
        for fd, (name, decoder) in self._streams.items():
            if fd in ready and (text := decoder.decode(self._read(fd))):
                output += messages.output(name, text)
        return output, reply

    def signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._pid, number)

    def end(self) -> str:
        """Kills it and what it started, and says how it ended."""
        self.signal(signal.SIGKILL)
        os.kill(self._pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        for fd in self._fds:
            os.close(fd)
        if status == -signal.SIGKILL:
            return "was killed, perhaps for lack of memory"
        if status < 0:
            return f"ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"
