/* What a push or a pull moved. Any thread may count. */
#pragma once

#include <stdatomic.h>

#include "common/files/json.h"

struct traffic {
    atomic_uint_least64_t portable_bytes; /* the disk, the kernel, and what describes them */
    atomic_uint_least64_t snapshot_bytes;
    atomic_uint_least64_t spared_bytes;  /* which the other side had already */
    atomic_uint_least64_t mounted_bytes; /* of those, what lay in another repository */
};

static inline void traffic_count(struct traffic *traffic, bool is_snapshot, uint64_t bytes)
{
    atomic_fetch_add(is_snapshot ? &traffic->snapshot_bytes : &traffic->portable_bytes, bytes);
}
