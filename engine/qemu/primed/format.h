/*
 * A primed monitor is QEMU's own process, saved after it has run a machine for a moment.
 *
 * Under emulation, nearly all of a restore goes on starting QEMU and on translating the guest's
 * code, and both come out the same each time. QEMU cannot save its translations, so the whole
 * process is saved instead, with no knowledge of what is inside it: its pages, and a script of the
 * system calls that put back its mappings, descriptors, signal handlers and threads.
 *
 * The jail then runs loader.c in QEMU's place, and that follows the script. So the script runs
 * under the monitor's own filter, and can do nothing that the monitor could not.
 *
 * The file is a header, pages, and the script: first the data that its steps point to, then those.
 * It is a cache, good on one host until that reboots, so it keeps the host's byte order.
 */
#pragma once

#include <stdint.h>

/* The loader is linked below this, and neither is where Linux would put a part of QEMU. */
#define SCRIPT_ADDRESS UINT64_C(0x80000000)
#define PRIMED_FD 7

struct primed_header {
    uint64_t script_offset; /* 0 says that this host could not prime the monitor */
    uint64_t script_size;
    uint64_t first_step; /* an address */
    unsigned char stamp[32];
    /* The files that the script maps, each ending in a newline; or else why there is no script. */
    char text[32 * 1024 - 56];
};

/* A step is a system call, or one of these. */
enum {
    /* offset from the vDSO, size, address: moves a part of the loader's vDSO to where QEMU's was */
    STEP_MOVE_VDSO = -1,
    /* context, thread pointer, address of the thread's id */
    STEP_START_THREAD = -2,
    /* the same for the loader's own thread, which ends the script */
    STEP_BECOME_THREAD = -3,
};

/* The loader gives up unless a system call's result is the expected one. */
struct step {
    int64_t call;
    uint64_t expected;
    uint64_t arguments[6];
};
