"""Writes that never wait."""

import os

# Of a pipe, so one read takes all that was in it.
PIECE_SIZE = 64 << 10


class Outlet:
    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.pending = bytearray()

    def write(self, data: bytes = b"") -> None:
        """Sends what fits and keeps the rest. The owner learns of a lost reader by reading."""
        self.pending += data
        try:
            if self.pending:
                del self.pending[:os.write(self.fd, self.pending)]
        except BlockingIOError:
            pass
        except OSError:
            self.pending.clear()
