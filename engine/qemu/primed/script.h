/* A script while it is written, and the parts of a process that add to it, in this order. */
#pragma once

#include <sys/syscall.h>
#include <sys/user.h>

#include "engine/qemu/monitor.h"
#include "engine/qemu/primed/format.h"

struct script {
    const struct guest *guest;
    const struct monitor_plan *plan;
    int monitor_memory;
    int file;
    uint64_t file_size;
    struct buffer data;
    struct buffer steps;
    struct buffer mapped_files;
};

static inline void script_add_step(struct script *script, struct step step)
{
    buffer_add(&script->steps, &step, sizeof step);
}

#define script_add(script, call, expected, ...)                                                    \
    script_add_step(script, (struct step){call, expected, {__VA_ARGS__}})

/* Gives the address that the bytes will have, aligned as the processor's registers need. */
static inline uint64_t script_add_data(struct script *script, const void *data, size_t size)
{
    while (script->data.size % 64 != 0)
        buffer_add(&script->data, "", 1);
    buffer_add(&script->data, data, size);
    return SCRIPT_ADDRESS + script->data.size - size;
}

struct thread {
    pid_t id;
    struct user_regs_struct registers;
};

struct threads {
    struct thread *items; /* the first is the main one */
    size_t count;
};

/* threads.c: holds every thread in a system call. The monitor never runs again. */
bool threads_stop(const struct guest *guest, struct threads *threads, struct error *error);
/* Kills the monitor, and leaves only its main thread to be waited for. */
void threads_end(struct threads *threads);

bool script_add_mappings(struct script *script, struct error *error);
bool script_add_descriptors(struct script *script, struct error *error);
bool script_add_threads(struct script *script, const struct threads *threads, struct error *error);
