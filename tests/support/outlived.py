#!/usr/bin/env python3
"""Usage: outlived.py SECONDS COMMAND...

Runs the command, adopts every process that it orphans, and fails if one is still there that long
after the command's end. Otherwise it exits as the command did.
"""
import ctypes
import os
import signal
import subprocess
import sys
from types import FrameType

PR_SET_CHILD_SUBREAPER = 36


def report(number: int, frame: FrameType | None) -> None:
    listing = ["ps", "--ppid", str(os.getpid()), "-o", "pid=,args="]
    for line in subprocess.check_output(listing, text=True).splitlines():
        pid, *words = line.split()
        if words != listing:
            print("left running:", *words, file=sys.stderr)
            os.kill(int(pid), signal.SIGKILL)
    sys.exit(1)


def main() -> int:
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        sys.exit("cannot adopt orphans")
    signal.signal(signal.SIGALRM, report)
    command = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ,
                              setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
    result = 1
    while True:
        try:
            pid, status = os.wait()
        except ChildProcessError:
            return result
        if pid == command:
            result = os.waitstatus_to_exitcode(status)
            signal.alarm(int(sys.argv[1]))


sys.exit(main())
