#include "agent/linux/discards.h"

#include <alloca.h>
#include <linux/fs.h>
#include <linux/fsmap.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/protocol/firecracker.h"
#include "common/base/memory.h"

#define EXTENTS_AT_ONCE 1024

/* Direct writes need the alignment. */
static _Alignas(sizeof(struct discards)) struct discards sector;
static size_t count;

static void send_sector(int disk)
{
    if (count > 0)
        (void)!pwrite(disk, &sector, sizeof sector, lseek(disk, -(off_t)sizeof sector, SEEK_END));
    memset(&sector, 0, sizeof sector);
    count = 0;
}

void discards_send(int root, int disk, uint64_t least)
{
    /* Not from the heap: a child that is cloned meanwhile must not find that locked. */
    struct fsmap_head *map = alloca(fsmap_sizeof(EXTENTS_AT_ONCE));
    *map = (struct fsmap_head){.fmh_count = EXTENTS_AT_ONCE};
    map->fmh_keys[1] = (struct fsmap){UINT32_MAX, UINT32_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    /* So what is free is free on the disk too, and stays so. */
    if (ioctl(root, FIFREEZE, 0) < 0)
        return;
    while (ioctl(root, FS_IOC_GETFSMAP, map) == 0 && map->fmh_entries > 0) {
        for (size_t i = 0; i < map->fmh_entries; i++) {
            const struct fsmap *extent = &map->fmh_recs[i];
            if ((extent->fmr_flags & FMR_OF_SPECIAL_OWNER) && extent->fmr_owner == FMR_OWN_FREE &&
                extent->fmr_length >= least)
                sector.ranges[count++] = (struct discard){extent->fmr_physical, extent->fmr_length};
            if (count == COUNT_OF(sector.ranges))
                send_sector(disk);
        }
        if (map->fmh_recs[map->fmh_entries - 1].fmr_flags & FMR_OF_LAST)
            break;
        fsmap_advance(map);
    }
    send_sector(disk);
    ioctl(root, FITHAW, 0);
}
