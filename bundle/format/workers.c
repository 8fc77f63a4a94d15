#include "bundle/format/workers.h"

#include <stdatomic.h>

#include "common/base/memory.h"

struct queue {
    size_t count;
    worker_job *job;
    void *context;
    atomic_size_t next;
};

static bool drain(void *context, size_t worker, struct error *error)
{
    struct queue *queue = context;
    for (size_t number; (number = queue->next++) < queue->count;) {
        if (!queue->job(queue->context, number, worker, error)) {
            queue->next = queue->count;
            return false;
        }
    }
    return true;
}

bool workers_run(size_t count, worker_job *job, void *context, struct error *error)
{
    struct queue queue = {.count = count, .job = job, .context = context};
    return parallel_for(smaller(count, WORKERS_MAX), 0, drain, &queue, error);
}
