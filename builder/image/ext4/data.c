/* Blocks of zeros become holes, so the disk does not depend on how a layer recorded them. */
#include "builder/image/ext4/layout.h"

#include <string.h>

#define NO_BLOCK UINT64_MAX

struct copy {
    struct layout *layout;
    size_t first_extent;
    uint64_t partial_index; /* which of the file's blocks `partial` is gathering */
    char partial[DISK_BLOCK];
};

static bool place_block(struct copy *copy, uint64_t index, const char *block, struct error *error)
{
    struct layout *layout = copy->layout;
    if (memory_is_zero(block, DISK_BLOCK))
        return true;
    extents_add_block(&layout->extents, &layout->extent_count, copy->first_extent, index,
                      layout->next_block);
    return layout_append(layout, block, 1, error);
}

static bool place_partial(struct copy *copy, struct error *error)
{
    uint64_t index = copy->partial_index;
    copy->partial_index = NO_BLOCK;
    return index == NO_BLOCK || place_block(copy, index, copy->partial, error);
}

static bool place_bytes(void *context, uint64_t offset, const void *bytes, size_t size,
                        struct error *error)
{
    struct copy *copy = context;
    for (size_t done = 0, part = 0; done < size; done += part) {
        const char *next = (const char *)bytes + done;
        uint64_t index = (offset + done) / DISK_BLOCK;
        size_t within = (offset + done) % DISK_BLOCK;
        part = smaller(size - done, DISK_BLOCK - within);
        if (index != copy->partial_index && !place_partial(copy, error))
            return false;
        if (part == DISK_BLOCK) {
            if (!place_block(copy, index, next, error))
                return false;
            continue;
        }
        if (index != copy->partial_index)
            memset(copy->partial, 0, DISK_BLOCK);
        copy->partial_index = index;
        memcpy(copy->partial + within, next, part);
    }
    return true;
}

static int compare_turns(const void *first, const void *second, void *items)
{
    uint32_t one = *(const uint32_t *)first;
    uint32_t other = *(const uint32_t *)second;
    int64_t one_time = disk_time(((struct item *)items)[one].node->file);
    int64_t other_time = disk_time(((struct item *)items)[other].node->file);
    if (one_time != other_time)
        return one_time < other_time ? -1 : 1;
    return (one > other) - (one < other);
}

bool write_file_data(struct layout *layout, struct error *error)
{
    auto_free uint32_t *turns = allocate_array(layout->item_count, sizeof *turns);
    for (size_t i = 0; i < layout->item_count; i++)
        turns[i] = (uint32_t)i;
    qsort_r(turns, layout->item_count, sizeof *turns, compare_turns, layout->items);

    struct copy copy = {.layout = layout, .partial_index = NO_BLOCK};
    uint64_t unit = layout_data_unit(layout);
    for (size_t i = 0; i < layout->item_count; i++) {
        struct item *item = &layout->items[turns[i]];
        if (item->is_anchor)
            layout_align(layout, unit);
        if (!S_ISREG(item->node->file->mode))
            continue;
        struct entry entry;
        node_to_entry(layout->tree, item->node, &entry);
        entry.path = item->node->name;
        copy.first_extent = layout->extent_count;
        if (!entry_visit_data(&entry, place_bytes, &copy, error) || !place_partial(&copy, error))
            return false;
        item->first_extent = (uint32_t)copy.first_extent;
        item->extent_count = (uint32_t)(layout->extent_count - copy.first_extent);
    }
    return true;
}
