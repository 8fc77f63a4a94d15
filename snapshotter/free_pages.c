#include "snapshotter/free_pages.h"

#include <fcntl.h>

#include "engine/qemu/free_pages.h"

struct clearing {
    int memory;
    uint64_t cleared;
};

static bool punch(void *context, uint64_t start, uint64_t end, struct error *error)
{
    struct clearing *clearing = context;
    clearing->cleared += end - start;
    return fallocate(clearing->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                     (off_t)(end - start)) == 0 ||
           fail_errno(error, "cannot clear the free pages");
}

bool free_pages_clear(int memory, uint64_t size, uint64_t note, uint64_t *cleared,
                      struct error *error)
{
    struct clearing clearing = {memory};
    bool visited = free_pages_visit(memory, 0, size, note, true, punch, &clearing, error);
    *cleared = clearing.cleared;
    return visited;
}
