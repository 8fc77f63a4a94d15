#include "builder/image/ext4/layout.h"

/* In blocks: 16 MiB takes up most small packages, and leaves free runs long enough to be useful. */
#define DATA_UNIT_MAX 4096
#define DATA_UNITS_IN_FREE_SPACE 128

void layout_align(struct layout *layout, uint64_t unit)
{
    uint64_t gap = round_up(layout->next_block, unit) - layout->next_block;
    if (layout->gap_blocks + gap <= layout->free_blocks) {
        layout->gap_blocks += gap;
        layout->next_block += gap;
    }
}

uint64_t layout_data_unit(const struct layout *layout)
{
    uint64_t unit = DATA_UNIT_MAX;
    while (unit > 1 && unit * DATA_UNITS_IN_FREE_SPACE > layout->free_blocks)
        unit /= 2;
    return unit;
}

void layout_mark(struct layout *layout, uint64_t start, uint64_t count)
{
    struct block_run *last = layout->used ? &layout->used[layout->used_count - 1] : NULL;
    if (last && last->start + last->count == start)
        last->count += count;
    else
        *ARRAY_APPEND(layout->used, layout->used_count) = (struct block_run){start, count};
}

bool layout_append(struct layout *layout, const void *blocks, size_t count, struct error *error)
{
    uint64_t start = layout->next_block;
    if (start + count > DISK_BLOCKS_MAX)
        return fail(error, "the image is larger than 15 TiB");
    layout_mark(layout, start, count);
    layout->next_block += count;
    return write_behind_add(layout->blocks, start * DISK_BLOCK, blocks, count * DISK_BLOCK, error);
}
