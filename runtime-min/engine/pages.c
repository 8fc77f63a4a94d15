#include "runtime-min/engine/pages.h"

#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/io.h"
#include "common/text.h"

#define MAGIC "HTPAGES1"
#define MAGIC_SIZE 8
#define RUN_HEADER_SIZE 16
#define PAGE UINT64_C(4096)
#define RUN_MAX MIB
#define ENTRIES_AT_ONCE 8192
#define MAPS_MAX (16 * MIB)

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_FILE (UINT64_C(1) << 61)

static bool open_of_monitor(const struct engine *engine, const char *name, int flags, int *fd,
                            struct error *error)
{
    auto_free char *path = text_format("/proc/%d/%s", engine->pid, name);
    *fd = open(path, flags | O_CLOEXEC);
    if (*fd < 0 && engine->uid != geteuid()) {
        /* Root in a container may lack CAP_SYS_PTRACE, and can still act as the monitor's user. */
        gid_t group = (gid_t)setfsgid(engine->uid);
        uid_t user = (uid_t)setfsuid(engine->uid);
        *fd = open(path, flags | O_CLOEXEC);
        setfsuid(user);
        setfsgid(group);
    }
    if (*fd >= 0)
        return true;
    error_set_errno(error, "cannot open the monitor's %s", name);
    return fail_hint(error, "pause and fork need kernel.yama.ptrace_scope to be 0 or 1");
}

static bool find_memory(const struct engine *engine, const struct engine_plan *plan, uint64_t *base,
                        struct error *error)
{
    auto_close int fd = -1;
    auto_buffer struct buffer maps = {0};
    struct stat memory;
    if (!open_of_monitor(engine, "maps", O_RDONLY, &fd, error))
        return false;
    if (!read_to_end(fd, MAPS_MAX, &maps) || fstat(plan->memory, &memory) < 0)
        return fail_errno(error, "cannot read the monitor's mappings");

    /* A line is: start-end access offset device inode path. */
    for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));) {
        auto_list struct list words = {0};
        list_add_split(&words, line, " -");
        if (words.count < 7 || strtoull(words.items[6], NULL, 10) != memory.st_ino)
            continue;
        *base = strtoull(words.items[0], NULL, 16);
        if (strtoull(words.items[1], NULL, 16) - *base == plan->machine.memory)
            return true;
    }
    return fail(error, "cannot find the machine's memory in the monitor");
}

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

static bool is_private(uint64_t entry)
{
    return (entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)) && !(entry & PAGEMAP_FILE);
}

static bool save_all(struct saver *saver, int page_map, uint64_t page_count)
{
    auto_free uint64_t *entries = allocate_array(ENTRIES_AT_ONCE, sizeof *entries);
    buffer_add_text(&saver->pending, MAGIC);
    for (uint64_t first = 0; first < page_count; first += ENTRIES_AT_ONCE) {
        uint64_t count = smaller(ENTRIES_AT_ONCE, page_count - first);
        if (!read_exactly_at(page_map, entries, count * sizeof *entries,
                             (saver->base / PAGE + first) * sizeof *entries))
            return false;
        for (uint64_t start = 0, end = 0; start < count; start = larger(end, start + 1)) {
            for (end = start;
                 end < count && end - start < RUN_MAX / PAGE && is_private(entries[end]);)
                end++;
            if (end > start && !save_run(saver, (first + start) * PAGE, (end - start) * PAGE))
                return false;
        }
    }
    add_run(&saver->pending, 0, NULL, 0);
    return flush(saver);
}

bool pages_save(const struct engine *engine, const struct engine_plan *plan, int to,
                struct error *error)
{
    auto_close int page_map = -1;
    auto_close int monitor_memory = -1;
    uint64_t base = 0;
    if (!find_memory(engine, plan, &base, error) ||
        !open_of_monitor(engine, "pagemap", O_RDONLY, &page_map, error) ||
        !open_of_monitor(engine, "mem", O_RDONLY, &monitor_memory, error))
        return false;
    auto_free char *pieces = allocate(2 * RUN_MAX);
    struct saver saver = {monitor_memory, base, plan->memory, to, pieces, pieces + RUN_MAX};
    bool saved = save_all(&saver, page_map, plan->machine.memory / PAGE) ||
                 fail_errno(error, "cannot save the machine's memory");
    buffer_clear(&saver.pending);
    return saved;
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
    uint64_t base = 0;
    return find_memory(engine, plan, &base, error) &&
           open_of_monitor(engine, "mem", O_RDWR, &monitor_memory, error) &&
           pages_apply(plan->pages, monitor_memory, base, plan->machine.memory, error);
}
