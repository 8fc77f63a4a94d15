/* What is stored of a sandbox: its record, its pages, and an overlay that a monitor wrote. */
#include <sys/mman.h>

#include "bundle/writer/moved.h"
#include "common/files/io.h"
#include "engine/vm/overlay.h"
#include "engine/vm/pages.h"
#include "sandboxes/travel.h"
#include "tests/fuzz/fuzz.h"

#define CLUSTER (64 * KIB)
#define DISK_SIZE MIB
#define MEMORY_SIZE MIB

static void stay_within(int fd, uint64_t limit)
{
    uint64_t size = 0;
    if (!size_of_fd(fd, &size) || size > limit)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_record struct record record = RECORD_INIT;
    json_auto_t *json = NULL;
    if (json_parse(data, size, "it", &json, &error) && record_from_json(json, &record, &error))
        json_decref(record_to_json(&record));
    auto_moved struct moved moved = {0};
    auto_record struct record arrived = RECORD_INIT;
    if (moved_parse(data, size, &moved, &error) &&
        record_from_travel(moved.record, &arrived, &error))
        record_welcome(NULL, &(struct settings){0}, &(struct welcome){0}, &arrived, &error);

    auto_close int pages = memfd_create("pages", 0);
    auto_close int memory = memfd_create("memory", 0);
    write_all(pages, data, size);
    pages_apply(pages, memory, (struct place){0}, MEMORY_SIZE, &error);
    stay_within(memory, MEMORY_SIZE);

    /* Behind a sound header, the input is the first-level table and the cluster after it. */
    auto_close int overlay = memfd_create("overlay", 0);
    auto_close int merged = memfd_create("merged", 0);
    auto_close int image = memfd_create("image", 0);
    overlay_merge(NULL, 0, DISK_SIZE, overlay, &error);
    write_all_at(overlay, data, size, 2 * CLUSTER);
    write_all_at(overlay, data, size, 3 * CLUSTER);
    if (overlay_merge(&overlay, 1, DISK_SIZE, merged, &error) &&
        !overlay_apply(merged, DISK_SIZE, image, &error))
        abort();
    stay_within(image, DISK_SIZE);
    return 0;
}
