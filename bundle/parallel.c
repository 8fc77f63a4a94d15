#include "bundle/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/memory.h"

struct run {
    size_t count;
    parallel_job *job;
    void *context;
    struct error *error;
    atomic_size_t next_number;
    atomic_size_t next_worker;
    atomic_bool failed;
};

static void *work(void *argument)
{
    struct run *run = argument;
    size_t worker = run->next_worker++;
    auto_error struct error error = {0};
    for (size_t number; !run->failed && (number = run->next_number++) < run->count;) {
        if (!run->job(run->context, number, worker, &error) && !atomic_exchange(&run->failed, true))
            error_move(run->error, &error);
    }
    return NULL;
}

bool parallel_run(size_t count, parallel_job *job, void *context, struct error *error)
{
    struct run run = {.count = count, .job = job, .context = context, .error = error};
    cpu_set_t cores;
    size_t wanted =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : WORKERS_MAX;
    wanted = smaller(count, smaller(wanted, WORKERS_MAX));

    /* If no thread can be had, the caller's does it all. */
    pthread_t threads[WORKERS_MAX];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, &run) == 0)
        started++;
    work(&run);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return !run.failed;
}
