"""Gives each clone and fork of the sandbox its own random numbers.

An `on_restore` command would cost every sandbox the start of a program. Instead the kernel notices
the new machine-id, which is written once Linux has been reseeded: by a signal, so that a running
cell or thread is reached too, and again before each cell, in case the signal's handler was taken.
OpenSSL needs nothing here, as the sandbox has it draw from Linux each time.
"""

import contextlib
import ctypes
import fcntl
import multiprocessing
import os
import random
import signal
import struct
import tempfile
from types import FrameType

import numpy

MACHINE_ID = b"/etc/machine-id"
IN_MODIFY = 2
F_SETOWN_EX = 15
F_OWNER_TID = 0
# Hardly a program uses it, and without a handler it does nothing.
SIGNAL = signal.SIGURG


def reseed() -> None:
    random.seed(int.from_bytes(os.urandom(32)))
    numpy.random.seed(numpy.frombuffer(os.urandom(32), numpy.uint32))
    # A child that is running knows the old key.
    if not multiprocessing.active_children():
        multiprocessing.current_process().authkey = os.urandom(32)


class Identity:
    def __init__(self) -> None:
        self._file = os.open(MACHINE_ID, os.O_RDONLY)
        self._known = b""
        # It would seed a generator once for each process id, and a fork keeps that id.
        setattr(getattr(tempfile, "_RandomNameSequence"), "rng", random.SystemRandom())
        libc = ctypes.CDLL(None)
        self._changes = libc.inotify_init1(os.O_CLOEXEC)
        if libc.inotify_add_watch(self._changes, MACHINE_ID, IN_MODIFY) < 0:
            raise OSError("cannot watch the machine-id")
        # It must interrupt the main thread itself: no other runs it, and that one may be waiting.
        signal.signal(SIGNAL, self._notice)
        fcntl.fcntl(self._changes, F_SETOWN_EX, struct.pack("ii", F_OWNER_TID, os.getpid()))
        fcntl.fcntl(self._changes, fcntl.F_SETSIG, SIGNAL)
        fcntl.fcntl(self._changes, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        self.check()

    def _notice(self, number: int, frame: FrameType | None) -> None:
        # While one event is unread, the next would bring no signal.
        with contextlib.suppress(BlockingIOError):
            os.read(self._changes, 4096)
        self.check()

    def check(self) -> None:
        current = os.pread(self._file, 64, 0)
        if current != self._known:
            self._known = current
            reseed()
