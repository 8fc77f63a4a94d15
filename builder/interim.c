/*
 * Lets `build --no-snapshot` link before the snapshotter exists. This is linked last, so each real
 * definition takes over as it arrives, and then this file goes. Its bundles cannot boot.
 */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <fcntl.h>

#include "builder/image/ext4.h"
#include "bundle/archive.h"
#include "snapshotter/snapshotter.h"

#define INTERIM __attribute__((weak))

INTERIM bool boot_files_make(struct store *store, int source, int *kernel, int *initramfs,
                             struct error *error)
{
    return store_temporary_file(store, kernel, error) && write(*kernel, "none", 4) == 4 &&
           store_temporary_file(store, initramfs, error) && write(*initramfs, "none", 4) == 4;
}

INTERIM struct digest boot_files_identity(void)
{
    return (struct digest){0};
}

INTERIM uint64_t boot_files_protocol(void)
{
    return 1;
}

INTERIM bool snapshot_fits_host(struct store *store, const struct bundle *bundle,
                                const char *accelerator, bool *fits, struct error *error)
{
    return fail(error, "snapshots are not built yet; use --no-snapshot");
}

INTERIM bool snapshot_make(struct store *store, struct bundle *bundle,
                           const struct snapshot_request *request, struct error *error)
{
    return fail(error, "snapshots are not built yet; use --no-snapshot");
}

INTERIM bool ext4_to_layer(int disk, int layer, struct error *error)
{
    return fail(error, "bundles cannot be bases yet");
}

INTERIM bool archive_load(struct store *store, const char *path, const struct list *key_files,
                          struct bundle *bundle, char **name, struct error *error)
{
    return fail(error, "saved bundles cannot be read yet");
}
