"""Usage: peak.py PID COMMAND...

Runs the command, and prints its status and the most MiB that the gVisor kernel PID held meanwhile:
in its guest's memory file, or in its own heap.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

SAMPLE_SECONDS = 0.002


def main() -> None:
    process = Path("/proc", sys.argv[1])
    memory = next(fd for fd in (process / "fd").iterdir() if "runsc-memory" in os.readlink(fd))
    peak = 0
    with subprocess.Popen(sys.argv[2:], stdin=subprocess.DEVNULL, stdout=sys.stderr) as command:
        while command.poll() is None:
            heap = int((process / "status").read_text().split("RssAnon:")[1].split()[0])
            peak = max(peak, memory.stat().st_blocks * 512, heap * 1024)
            time.sleep(SAMPLE_SECONDS)
    print(command.returncode, peak >> 20)


main()
