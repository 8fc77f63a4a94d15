#include "builder/image/layer.h"

#include <string.h>

#include "builder/image/decompress.h"
#include "builder/image/tar.h"
#include "builder/image/write_behind.h"
#include "common/files/io.h"

#define MAGIC_OFFSET 257

struct import {
    int layer;
    struct hasher *hasher; /* may be NULL */
    uint64_t size;
};

/* Zeros become holes, so that a bomb of them fills no disk before it is refused. */
static bool store_bytes(void *context, uint64_t offset, const void *bytes, size_t size,
                        struct error *error)
{
    struct import *import = context;
    if (import->hasher)
        hasher_add(import->hasher, bytes, size);
    import->size = offset + size;
    if (!memory_is_zero(bytes, size) && !write_all_at(import->layer, bytes, size, offset))
        return fail_errno(error, "cannot write the layer");
    return true;
}

static bool queue_bytes(void *queue, uint64_t offset, const void *bytes, size_t size,
                        struct error *error)
{
    return write_behind_add(queue, offset, bytes, size, error);
}

/* The end mark that was supplied must not stand in for an entry's missing bytes. */
static bool check_within(void *context, enum change change, const struct entry *entry,
                         struct error *error)
{
    (void)change;
    const struct import *import = context;
    if (entry->data.offset + entry_stored_size(entry) > import->size)
        return fail(error, "the archive is truncated in %s", show_path(entry->path).text);
    return true;
}

static bool import_archive(int archive, int layer, bool adds_end_mark, struct digest *digest,
                           struct error *error)
{
    auto_hasher struct hasher *hasher = digest ? hasher_new() : NULL;
    struct import import = {.layer = layer, .hasher = hasher};
    auto_write_behind struct write_behind *queue = write_behind_new(store_bytes, &import);
    if (!decompress(archive, queue_bytes, queue, error) || !write_behind_finish(queue, error))
        return false;

    if (digest)
        *digest = hasher_finish(hasher);
    uint64_t size =
        adds_end_mark ? round_up(import.size, TAR_BLOCK) + TAR_END_MARK_SIZE : import.size;
    if (ftruncate(layer, (off_t)size) < 0)
        return fail_errno(error, "cannot write the layer");
    return layer_read(layer, check_within, &import, error);
}

bool layer_import(int archive, int layer, struct digest *digest, struct error *error)
{
    return import_archive(archive, layer, false, digest, error);
}

bool layer_import_oci(int archive, int layer, struct digest *digest, struct error *error)
{
    return import_archive(archive, layer, true, digest, error);
}

bool layer_is_plain(int archive)
{
    char header[TAR_BLOCK];
    return read_exactly_at(archive, header, sizeof header, 0) &&
           memcmp(header + MAGIC_OFFSET, "ustar", strlen("ustar")) == 0;
}
