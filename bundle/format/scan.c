#include "bundle/format/scan.h"

#include <string.h>

#include "common/files/io.h"
#include "common/process/parallel.h"

/* Small enough to stay in a core's cache between the read and the hash. */
#define JOB_BLOCKS 64

#define LANES 4
#define MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

struct scanning {
    int fd;
    struct extents data; /* what the file system does not call a hole */
    uint64_t *marks;
    char *buffers[WORKERS_MAX];
};

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * MULTIPLIER;
    return state ^ state >> 32;
}

static uint64_t mark_of(const char *block)
{
    if (memory_is_zero(block, BLOCK_BYTES))
        return 0;
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    for (size_t offset = 0; offset < BLOCK_BYTES; offset += sizeof lanes) {
        uint64_t words[LANES];
        memcpy(words, block + offset, sizeof words);
        lanes[0] = mix(lanes[0], words[0]);
        lanes[1] = mix(lanes[1], words[1]);
        lanes[2] = mix(lanes[2], words[2]);
        lanes[3] = mix(lanes[3], words[3]);
    }
    return mix(mix(mix(mix(0, lanes[0]), lanes[1]), lanes[2]), lanes[3]) | 1;
}

bool blocks_read(int fd, uint64_t block, uint64_t count, void *data)
{
    size_t size = count * BLOCK_BYTES;
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(fd, (char *)data + done, size - done, (off_t)(block * BLOCK_BYTES + done));
        if (got < 0 && errno != EINTR)
            return false;
        if (got == 0) {
            memset((char *)data + done, 0, size - done);
            break;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool stream_read(int fd, const struct extents *extents, uint64_t position, uint64_t count,
                 void *data)
{
    for (uint64_t done = 0; done < count;) {
        struct extent run = extents_find(extents, position + done, count - done);
        if (!blocks_read(fd, run.block, run.count, (char *)data + done * BLOCK_BYTES))
            return false;
        done += run.count;
    }
    return true;
}

static bool mark_blocks(void *context, size_t number, size_t worker, struct error *error)
{
    struct scanning *scanning = context;
    if (!scanning->buffers[worker])
        scanning->buffers[worker] = allocate_array(JOB_BLOCKS, BLOCK_BYTES);
    char *blocks = scanning->buffers[worker];
    uint64_t position = number * JOB_BLOCKS;
    uint64_t count = smaller(JOB_BLOCKS, scanning->data.blocks - position);
    if (!stream_read(scanning->fd, &scanning->data, position, count, blocks))
        return fail_errno(error, "cannot read a file to store it");
    for (uint64_t i = 0; i < count; i++)
        scanning->marks[position + i] = mark_of(blocks + i * BLOCK_BYTES);
    return true;
}

static bool find_data(int fd, uint64_t size, struct extents *data)
{
    for (uint64_t start = 0, end = 0; start < size; start = end) {
        if (!next_data_range(fd, &start, &end))
            return false;
        if (start >= end)
            break;
        end = round_up(end, BLOCK_BYTES);
        extents_add(data, start / BLOCK_BYTES, end / BLOCK_BYTES - start / BLOCK_BYTES);
    }
    return true;
}

static void drop_zero_blocks(const struct extents *data, struct scan *scan)
{
    for (size_t i = 0; i < data->count; i++) {
        const struct extent *extent = &data->items[i];
        for (uint64_t j = 0; j < extent->count; j++) {
            uint64_t mark = scan->marks[extent->position + j];
            if (mark == 0)
                continue;
            scan->marks[scan->extents.blocks] = mark;
            extents_add(&scan->extents, extent->block + j, 1);
        }
    }
}

bool scan_file(int fd, struct scan *scan, struct error *error)
{
    struct scanning scanning = {.fd = fd};
    bool succeeded = fd < 0 ||
                     (size_of_fd(fd, &scan->size) && find_data(fd, scan->size, &scanning.data)) ||
                     fail_errno(error, "cannot read a file to store it");
    if (succeeded && scan->size > CONTENT_SIZE_MAX)
        succeeded = fail(error, "a bundle cannot hold a file of more than %d GiB",
                         (int)(CONTENT_SIZE_MAX / GIB));
    if (succeeded) {
        scan->marks = scanning.marks = allocate_array(scanning.data.blocks + 1, sizeof(uint64_t));
        succeeded = workers_run(round_up(scanning.data.blocks, JOB_BLOCKS) / JOB_BLOCKS,
                                mark_blocks, &scanning, error);
        drop_zero_blocks(&scanning.data, scan);
    }
    for (size_t i = 0; i < WORKERS_MAX; i++)
        free(scanning.buffers[i]);
    free(scanning.data.items);
    return succeeded;
}

void scan_clear(struct scan *scan)
{
    free(scan->extents.items);
    free(scan->marks);
    *scan = (struct scan){0};
}

static bool is_peak(const uint64_t *marks, size_t count, size_t place, size_t reach)
{
    for (size_t distance = 1; distance <= reach; distance++) {
        if ((distance <= place && marks[place - distance] >= marks[place]) ||
            (place + distance < count && marks[place + distance] >= marks[place]))
            return false;
    }
    return true;
}

size_t cut_length(const uint64_t *marks, size_t count, size_t start, size_t reach, size_t longest)
{
    size_t limit = smaller(longest, count - start);
    size_t length = 1;
    while (length < limit && !is_peak(marks, count, start + length - 1, reach))
        length++;
    return length;
}
