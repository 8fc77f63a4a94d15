#include "builder/steps/records.h"

#include <string.h>

#include "bundle/store/cache.h"
#include "common/base/memory.h"

/* The largest hold the names of a few thousand files, or the pins of as many packages. */
#define RECORD_SIZE_MAX (64 * MIB)

bool record_read(struct store *store, const char *area, const struct digest *key, json_t **record,
                 struct error *error)
{
    auto_buffer struct buffer bytes = {0};
    bool read = cache_read(store, area, key, RECORD_SIZE_MAX, &bytes, error);
    *record = json_loadb(buffer_text(&bytes), bytes.size, 0, NULL);
    return read;
}

bool record_write_bytes(struct store *store, const char *area, const struct digest *key,
                        const void *data, size_t size, struct error *error)
{
    return cache_forget(store, area, key, error) &&
           cache_write(store, area, key, data, size, error);
}

bool record_write(struct store *store, const char *area, const struct digest *key,
                  const json_t *record, struct error *error)
{
    auto_free char *text = json_canonical(record);
    return record_write_bytes(store, area, key, text, strlen(text), error);
}
