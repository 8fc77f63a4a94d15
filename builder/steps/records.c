#include "builder/steps/records.h"

#include <string.h>

#include "bundle/store/cache.h"
#include "common/base/memory.h"
#include "common/files/io.h"

/* The largest hold the names of a few thousand files, or the pins of as many packages. */
#define RECORD_SIZE_MAX (64 * MIB)

bool record_read(struct store *store, const char *area, const struct digest *key, json_t **record,
                 struct error *error)
{
    *record = NULL;
    auto_close int fd = -1;
    if (!cache_open(store, area, key, &fd, error))
        return false;
    auto_buffer struct buffer bytes = {0};
    if (fd >= 0 && read_to_end(fd, RECORD_SIZE_MAX, &bytes))
        *record = json_loadb(buffer_text(&bytes), bytes.size, 0, NULL);
    return true;
}

bool record_write_bytes(struct store *store, const char *area, const struct digest *key,
                        const void *data, size_t size, struct error *error)
{
    auto_close int fd = -1;
    if (!store_temporary_file(store, &fd, error))
        return false;
    if (!write_all(fd, data, size))
        return fail_errno(error, "cannot write to the store %s", store_path(store));
    return cache_forget(store, area, key, error) && cache_publish(store, area, key, &fd, error);
}

bool record_write(struct store *store, const char *area, const struct digest *key,
                  const json_t *record, struct error *error)
{
    auto_free char *text = json_canonical(record);
    return record_write_bytes(store, area, key, text, strlen(text), error);
}
