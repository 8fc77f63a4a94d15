/* Prints the milliseconds that the store takes to give a restore its files. */
#include <stdio.h>

#include "bundle/store/bundle.h"
#include "common/base/clock.h"
#include "common/process/program.h"

static bool open_all(const char *reference, struct error *error)
{
    auto_store struct store *store = NULL;
    auto_bundle struct bundle bundle = {0};
    if (!store_open(&store, error) || !bundle_open(store, reference, &bundle, error))
        return false;
    if (bundle.snapshot_count == 0)
        return fail(error, "%s has no snapshot", reference);
    const struct snapshot *snapshot = &bundle.snapshots[0];
    auto_close int disk = -1;
    auto_close int memory = -1;
    auto_close int devices = -1;
    auto_close int changes = -1;
    return content_open(store, &bundle.portable.disk, &disk, error) &&
           snapshot_open_memory(store, &bundle, snapshot, &memory, error) &&
           content_open(store, &snapshot->devices, &devices, error) &&
           content_open(store, &snapshot->disk_changes, &changes, error);
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    uint64_t start = clock_read(CLOCK_MONOTONIC);
    bool opened = argc == 2 ? open_all(argv[1], &error)
                            : fail_as(&error, ERROR_USAGE, "usage: open_bundle REF");
    if (opened)
        printf("%.3f\n", (double)(clock_read(CLOCK_MONOTONIC) - start) / (double)NS_PER_MS);
    return program_finish(opened, &error);
}
