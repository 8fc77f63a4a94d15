#include "builder/image/write_behind.h"

#include <pthread.h>
#include <string.h>

#include "common/base/memory.h"

#define BATCH_SIZE (512 * KIB)
#define BATCH_COUNT 8

struct batch {
    char *bytes;
    uint64_t offset;
    size_t size;
};

struct write_behind {
    data_visitor *write;
    void *context;
    struct batch batches[BATCH_COUNT]; /* a ring; the one at `sent` is being filled */
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t changed;
    uint64_t sent;
    uint64_t written;
    bool closing;
    bool failed;
    struct error error;
};

struct write_behind *write_behind_new(data_visitor *write, void *context)
{
    struct write_behind *queue = allocate(sizeof *queue);
    queue->write = write;
    queue->context = context;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

static bool write_batch(struct write_behind *queue, struct batch *batch, struct error *error)
{
    size_t size = batch->size;
    batch->size = 0;
    return size == 0 || queue->write(queue->context, batch->offset, batch->bytes, size, error);
}

static void *write_batches(void *argument)
{
    struct write_behind *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (!queue->failed && !queue->closing) {
        if (queue->written == queue->sent) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        struct batch *batch = &queue->batches[queue->written % BATCH_COUNT];
        pthread_mutex_unlock(&queue->lock);
        bool succeeded = write_batch(queue, batch, &queue->error);
        pthread_mutex_lock(&queue->lock);
        queue->failed = !succeeded;
        queue->written++;
        pthread_cond_signal(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

/* Hands over the batch being filled, and waits until no more than `backlog` are unwritten. */
static bool send_batch(struct write_behind *queue, uint64_t backlog, struct error *error)
{
    if (!queue->has_thread)
        return write_batch(queue, &queue->batches[0], error);

    pthread_mutex_lock(&queue->lock);
    queue->sent++;
    pthread_cond_signal(&queue->changed);
    while (!queue->failed && queue->sent - queue->written > backlog)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool failed = queue->failed;
    pthread_mutex_unlock(&queue->lock);
    if (failed)
        error_move(error, &queue->error);
    return !failed;
}

bool write_behind_add(struct write_behind *queue, uint64_t offset, const void *bytes, size_t size,
                      struct error *error)
{
    for (size_t done = 0; done < size;) {
        struct batch *batch = &queue->batches[queue->sent % BATCH_COUNT];
        bool is_full = batch->size == BATCH_SIZE;
        if (is_full || (batch->size > 0 && batch->offset + batch->size != offset + done)) {
            /* Small outputs, and hosts that have no thread to spare, are written from here. */
            if (is_full && !queue->has_thread)
                queue->has_thread = pthread_create(&queue->thread, NULL, write_batches, queue) == 0;
            if (!send_batch(queue, BATCH_COUNT - 1, error))
                return false;
            continue;
        }
        if (!batch->bytes)
            batch->bytes = reallocate_array(NULL, BATCH_SIZE, 1);
        if (batch->size == 0)
            batch->offset = offset + done;
        size_t part = smaller(size - done, BATCH_SIZE - batch->size);
        memcpy(batch->bytes + batch->size, (const char *)bytes + done, part);
        batch->size += part;
        done += part;
    }
    return true;
}

bool write_behind_finish(struct write_behind *queue, struct error *error)
{
    return send_batch(queue, 0, error);
}

void write_behind_free(struct write_behind *queue)
{
    if (queue->has_thread) {
        pthread_mutex_lock(&queue->lock);
        queue->closing = true;
        pthread_cond_signal(&queue->changed);
        pthread_mutex_unlock(&queue->lock);
        pthread_join(queue->thread, NULL);
    }
    for (size_t i = 0; i < BATCH_COUNT; i++)
        free(queue->batches[i].bytes);
    error_clear(&queue->error);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
