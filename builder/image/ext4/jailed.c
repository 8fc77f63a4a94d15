/* A disk is not trusted, so all that parses it runs in a jailed child. */
#include "builder/image/ext4.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "builder/image/ext4/reader.h"
#include "builder/image/jail.h"
#include "common/base/memory.h"
#include "common/files/io.h"

/* A folder of a few million names is the most that the reader holds at once. */
#define READER_MEMORY GIB
/* Each is a base, and a share for the disk's data that is many times what an honest disk needs. */
#define READER_SECONDS 20
#define READER_BYTES_PER_SECOND (4 * MIB)
#define LAYER_ALLOWANCE GIB
#define LAYER_RATIO_MAX 16

struct request {
    struct disk_map map;
    int output;
};

static bool serve_layer(void *context, struct error *error)
{
    const struct request *request = context;
    return read_disk(&request->map, request->output, true, error);
}

static bool serve_listing(void *context, struct error *error)
{
    const struct request *request = context;
    return read_disk(&request->map, request->output, false, error);
}

static bool serve_unused(void *context, struct error *error)
{
    const struct request *request = context;
    return find_unused(&request->map, request->output, error);
}

static bool read_jailed(int disk, int output, jailed_parser *serve, struct error *error)
{
    auto_disk_map struct disk_map map = {0};
    if (!disk_map_load(disk, &map, error))
        return false;
    struct parser_jail jail = {
        .input = disk,
        .output = output,
        .output_bytes =
            LAYER_ALLOWANCE + (serve == serve_unused ? 0 : LAYER_RATIO_MAX * map.data_size),
        .memory_bytes = READER_MEMORY,
        .cpu_seconds = READER_SECONDS + map.data_size / READER_BYTES_PER_SECOND,
    };
    return parse_in_jail(&jail, serve, &(struct request){map, output}, error) ||
           fail_context(error, "cannot read the disk");
}

bool ext4_to_layer(int disk, int layer, struct error *error)
{
    return read_jailed(disk, layer, serve_layer, error);
}

bool ext4_to_listing(int disk, int layer, struct error *error)
{
    return read_jailed(disk, layer, serve_listing, error);
}

bool ext4_clear_unused(int disk, struct error *error)
{
    auto_close int found = memfd_create("unused", MFD_CLOEXEC);
    if (found < 0)
        return fail_errno(error, "cannot clear the disk's free space");
    if (!read_jailed(disk, found, serve_unused, error))
        return false;
    struct data_range range;
    for (uint64_t at = 0; read_exactly_at(found, &range, sizeof range, at); at += sizeof range) {
        if (fallocate(disk, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)range.start,
                      (off_t)range.size) < 0)
            return fail_errno(error, "cannot clear the disk's free space");
    }
    return true;
}
