#include "runtime-min/engine/pages.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/io.h"
#include "runtime-min/engine/inspect.h"

#define MAGIC "HTPAGES1"
#define MAGIC_SIZE 8
#define RUN_HEADER_SIZE 16
#define RUN_MAX MIB

struct saver {
    int monitor_memory;
    uint64_t base;
    int original;
    int to;
    char *now;
    char *before;
    struct buffer pending;
};

static void add_run(struct buffer *pending, uint64_t offset, const char *data, uint64_t size)
{
    buffer_add_number(pending, offset, 8);
    buffer_add_number(pending, size, 8);
    buffer_add(pending, data, size);
}

static bool flush(struct saver *saver)
{
    bool written = write_all(saver->to, saver->pending.data, saver->pending.size);
    buffer_drop(&saver->pending, saver->pending.size);
    return written;
}

/* A page that was written to may be as it was. Leaving those out keeps repeated pauses small. */
static bool save_run(struct saver *saver, uint64_t offset, uint64_t size)
{
    if (!read_exactly_at(saver->monitor_memory, saver->now, size, saver->base + offset) ||
        !read_exactly_at(saver->original, saver->before, size, offset))
        return false;
    for (uint64_t start = 0, end = 0; start < size; start = end + PAGE) {
        for (end = start; end < size && memcmp(saver->now + end, saver->before + end, PAGE) != 0;)
            end += PAGE;
        if (end > start)
            add_run(&saver->pending, offset + start, saver->now + start, end - start);
    }
    return saver->pending.size < RUN_MAX || flush(saver);
}

static bool save_runs(void *context, uint64_t start, uint64_t end, struct error *error)
{
    struct saver *saver = context;
    for (; start < end; start += RUN_MAX) {
        if (!save_run(saver, start - saver->base, smaller(end - start, RUN_MAX)))
            return fail_errno(error, "cannot save the machine's memory");
    }
    return true;
}

static bool save_all(struct saver *saver, int page_map, const struct mappings *mappings,
                     struct error *error)
{
    struct stat original;
    if (fstat(saver->original, &original) < 0)
        return fail_errno(error, "cannot save the machine's memory");
    buffer_add_text(&saver->pending, MAGIC);
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *piece = &mappings->items[i];
        if (piece->start - saver->base >= (uint64_t)original.st_size)
            continue;
        /* Any other file is a primed monitor's, and holds what its rehearsal wrote. */
        if (piece->inode == original.st_ino
                ? !monitor_pages(page_map, piece, PAGES_WRITTEN, save_runs, saver, error)
                : !save_runs(saver, piece->start, piece->end, error))
            return false;
    }
    add_run(&saver->pending, 0, NULL, 0);
    return flush(saver) || fail_errno(error, "cannot save the machine's memory");
}

bool pages_save(const struct engine *engine, const struct engine_plan *plan, int to,
                struct error *error)
{
    auto_close int page_map = -1;
    auto_close int monitor_memory = -1;
    auto_mappings struct mappings mappings = {0};
    if (!monitor_mappings(engine, plan, &mappings, error) ||
        !monitor_open(engine, "pagemap", O_RDONLY, &page_map, error) ||
        !monitor_open(engine, "mem", O_RDONLY, &monitor_memory, error))
        return false;
    auto_free char *pieces = allocate(2 * RUN_MAX);
    struct saver saver = {monitor_memory, mappings.memory, plan->memory, to,
                          pieces,         pieces + RUN_MAX};
    bool saved = save_all(&saver, page_map, &mappings, error);
    buffer_clear(&saver.pending);
    return saved;
}

struct touches {
    uint64_t base;
    uint64_t piece_size;
    bool *touched;
};

static bool note_touches(void *context, uint64_t start, uint64_t end, struct error *error)
{
    (void)error;
    const struct touches *touches = context;
    for (; start < end; start += PAGE)
        touches->touched[(start - touches->base) / touches->piece_size] = true;
    return true;
}

bool pages_find_touched(const struct engine *engine, const struct engine_plan *plan,
                        uint64_t piece_size, bool *touched, struct error *error)
{
    auto_close int page_map = -1;
    auto_mappings struct mappings mappings = {0};
    if (!monitor_mappings(engine, plan, &mappings, error) ||
        !monitor_open(engine, "pagemap", O_RDONLY, &page_map, error))
        return false;
    struct mapping memory = {mappings.memory, mappings.memory + plan->machine.memory};
    struct touches touches = {mappings.memory, piece_size};
    touches.touched = touched;
    return monitor_pages(page_map, &memory, PAGES_TOUCHED, note_touches, &touches, error);
}

bool pages_apply(int pages, int to, uint64_t base, uint64_t size, struct error *error)
{
    /* Each read takes a run together with the header of the next. */
    auto_free char *piece = allocate(RUN_MAX + RUN_HEADER_SIZE);
    uint64_t run_size = MAGIC_SIZE;
    uint64_t position = run_size + RUN_HEADER_SIZE;
    if (!read_exactly_at(pages, piece, position, 0) || memcmp(piece, MAGIC, MAGIC_SIZE) != 0)
        return fail(error, "the saved memory is damaged, or of a later format");
    for (;; position += run_size + RUN_HEADER_SIZE) {
        struct reader header = reader_of(piece + run_size, RUN_HEADER_SIZE);
        uint64_t offset = reader_number(&header, 8);
        run_size = reader_number(&header, 8);
        if (run_size == 0)
            return true;
        if (run_size > RUN_MAX || offset > size || run_size > size - offset ||
            !read_exactly_at(pages, piece, run_size + RUN_HEADER_SIZE, position))
            return fail(error, "the saved memory is damaged");
        if (!write_all_at(to, piece, run_size, base + offset))
            return fail_errno(error, "cannot put back the saved memory");
    }
}

bool pages_load(const struct engine *engine, const struct engine_plan *plan, struct error *error)
{
    auto_close int monitor_memory = -1;
    auto_mappings struct mappings mappings = {0};
    return monitor_mappings(engine, plan, &mappings, error) &&
           monitor_open(engine, "mem", O_RDWR, &monitor_memory, error) &&
           pages_apply(plan->pages, monitor_memory, mappings.memory, plan->machine.memory, error);
}
