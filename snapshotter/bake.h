/* Boots a bundle's portable part once, starts it, warms it and freezes it. */
#pragma once

#include "bundle/writer/writer.h"
#include "engine/qemu/profile.h"
#include "machine/client/call.h"

struct baked {
    struct snapshot_files files;
    uint64_t kernel_note; /* the physical address of the kernel's vmcoreinfo, or 0 */
};

#define BAKED_INIT                                                                                 \
    {                                                                                              \
        .files = {.memory = -1, .devices = -1, .disk_changes = -1, .is_baked = true }              \
    }

bool bake(struct store *store, const struct bundle *bundle, const struct host *host,
          struct baked *baked, struct error *error);
void baked_close(struct baked *baked);
#define auto_baked CLEANUP(baked_close)

/* Nearly every first command needs what these bring into memory. An image need not have them. */
bool run_usual_commands(const struct sandbox *sandbox, struct error *error);

/* Shows the network that a bundle asks for, if any, before any of its code runs. */
void network_announce(const struct network_setting *network, const char *remark);

/* The bundle's snapshot for this host, or NULL. `why` then says what is wrong; it may be NULL. */
const struct snapshot *snapshot_for_host(const struct bundle *bundle, const struct host *host,
                                         char **why);
/* The same, where a bundle that has none is baked, with a notice, and the store keeps the result.
 */
bool snapshot_find_or_bake(struct store *store, struct bundle *bundle, const struct host *host,
                           const struct snapshot **snapshot, struct error *error);

/* So that many first runs do such work for a part once. `how` is F_OFD_SETLKW or F_OFD_SETLK. */
bool bake_lock(struct store *store, const struct digest *part, int how, int *lock,
               struct error *error);
