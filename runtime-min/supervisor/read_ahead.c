#include "runtime-min/supervisor/read_ahead.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "bundle/bundle.h"
#include "bundle/working_set.h"
#include "common/fd.h"

/* A look at one run costs microseconds, and nearly every restore finds them all. */
#define SAMPLE_EVERY 8
/* Linux cuts a longer request down to the device's own read-ahead, which is at least this. */
#define REQUEST_SIZE (128 * KIB)

static bool seems_cached(struct working_set_reader set, int memory)
{
    char *mapping = mmap(NULL, set.memory_size, PROT_READ, MAP_PRIVATE, memory, 0);
    if (mapping == MAP_FAILED)
        return true;
    unsigned char present = 1;
    for (uint64_t offset, size; (present & 1) && working_set_next(&set, &offset, &size);) {
        off_t data = set.runs % SAMPLE_EVERY == 1 ? lseek(memory, (off_t)offset, SEEK_DATA) : -1;
        if (data >= 0 && (uint64_t)data < offset + size)
            mincore(mapping + data, PAGE_SIZE_GUEST, &present);
    }
    munmap(mapping, set.memory_size);
    return present & 1;
}

static void request_all(struct working_set_reader set, int memory)
{
    for (uint64_t offset, size; working_set_next(&set, &offset, &size);) {
        for (uint64_t done = 0; done < size; done += REQUEST_SIZE)
            posix_fadvise(memory, (off_t)(offset + done), (off_t)smaller(REQUEST_SIZE, size - done),
                          POSIX_FADV_WILLNEED);
    }
}

/* Not a thread: jails begin with a bare clone(), which the C library cannot follow with threads. */
pid_t read_ahead_start(const struct launch *launch)
{
    int memory = launch->engine.memory;
    struct working_set_reader set = {.next = launch->working_set,
                                     .memory_size = launch->engine.machine.memory};
    if (!set.next || seems_cached(set, memory))
        return 0;
    pid_t reader = fork();
    if (reader != 0)
        return reader > 0 ? reader : 0;
    close_all_but(&memory, 1);
    request_all(set, memory);
    _exit(EXIT_SUCCESS);
}

void read_ahead_reap(pid_t *reader)
{
    if (*reader > 0 && waitpid(*reader, NULL, WNOHANG) != 0)
        *reader = 0;
}
