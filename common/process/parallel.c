#include "common/process/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"

struct batch {
    parallel_job *job; /* one of these two is NULL */
    worker_job *worker_job;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_size_t workers;
    atomic_bool failed;
    struct error *error; /* written by whoever sets `failed` */
};

static void *work(void *argument)
{
    struct batch *batch = argument;
    size_t worker = batch->workers++;
    for (size_t index; !batch->failed && (index = batch->next++) < batch->count;) {
        auto_error struct error error = {0};
        bool done = batch->job ? batch->job(batch->context, index, &error)
                               : batch->worker_job(batch->context, index, worker, &error);
        if (!done && !atomic_exchange(&batch->failed, true))
            error_move(batch->error, &error);
    }
    return NULL;
}

static size_t processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static bool run_batch(struct batch batch, size_t width)
{
    width = smaller(width, batch.count);
    auto_free pthread_t *threads = allocate_array(width + 1, sizeof *threads);

    /* Where no more threads can be had, those that there are do it all. */
    size_t started = 0;
    while (started + 1 < width && pthread_create(&threads[started], NULL, work, &batch) == 0)
        started++;
    work(&batch);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return !batch.failed;
}

bool parallel_for(size_t count, size_t width, parallel_job *job, void *context, struct error *error)
{
    return run_batch((struct batch){job, NULL, context, count, .error = error},
                     width > 0 ? width : processor_count());
}

bool workers_run(size_t count, worker_job *job, void *context, struct error *error)
{
    return run_batch((struct batch){NULL, job, context, count, .error = error},
                     smaller(processor_count(), WORKERS_MAX));
}
