"""Takes page faults before the snapshot, so that no sandbox has to."""

import ctypes

MADV_POPULATE_READ = 22
MADV_POPULATE_WRITE = 23
# Larger ones are reserved address space, or data that few cells read.
FILE_MAPPING_MAX = 16 << 20


def touch_all() -> None:
    """After a fork, written pages are shared until the next write, and code is not mapped yet."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int]
    with open("/proc/self/maps") as maps:
        mappings = [line.split() for line in maps]
    for addresses, permissions, *_ in mappings:
        start, end = (int(address, 16) for address in addresses.split("-"))
        if permissions == "rw-p":
            madvise(start, end - start, MADV_POPULATE_WRITE)
        elif permissions.startswith("r") and end - start <= FILE_MAPPING_MAX:
            madvise(start, end - start, MADV_POPULATE_READ)
