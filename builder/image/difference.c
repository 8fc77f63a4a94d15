#include "builder/image/difference.h"

#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

#define BLOCK_SIZE 4096

struct comparison {
    struct tree *before;
    struct tree *after;
    change_visitor *visit;
    void *context;
};

bool tree_find_exactly(struct tree *tree, const char *path, struct entry *entry)
{
    return tree_find(tree, path, false, entry) && text_equal(entry->path, path);
}

static bool stored_in_one_place(const struct file_data *first, const struct file_data *second)
{
    struct stat one;
    struct stat other;
    return first->place == DATA_IN_LAYER && second->place == DATA_IN_LAYER &&
           first->offset == second->offset && fstat(first->fd, &one) == 0 &&
           fstat(second->fd, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* Hashes each block that is not all zeros with its number, so that holes make no difference. */
struct fingerprint {
    struct hasher *hasher;
    uint64_t number;
    char block[BLOCK_SIZE];
};

static void end_block(struct fingerprint *print)
{
    if (memory_is_zero(print->block, BLOCK_SIZE))
        return;
    hasher_add_number(print->hasher, print->number);
    hasher_add(print->hasher, print->block, BLOCK_SIZE);
    memset(print->block, 0, BLOCK_SIZE);
}

static bool add_to_fingerprint(void *context, uint64_t offset, const void *data, size_t size,
                               struct error *error)
{
    (void)error;
    struct fingerprint *print = context;
    for (size_t done = 0, length; done < size; done += length) {
        uint64_t at = offset + done;
        if (at / BLOCK_SIZE != print->number)
            end_block(print);
        print->number = at / BLOCK_SIZE;
        length = smaller(size - done, BLOCK_SIZE - at % BLOCK_SIZE);
        memcpy(print->block + at % BLOCK_SIZE, (const char *)data + done, length);
    }
    return true;
}

static bool take_fingerprint(const struct entry *entry, struct digest *digest, struct error *error)
{
    auto_hasher struct hasher *hasher = hasher_new();
    struct fingerprint print = {.hasher = hasher};
    if (!entry_visit_data(entry, add_to_fingerprint, &print, error))
        return false;
    end_block(&print);
    *digest = hasher_finish(hasher);
    return true;
}

bool contents_compare(const struct entry *first, const struct entry *second, bool *same,
                      struct error *error)
{
    *same = first->size == second->size;
    if (!*same || first->size == 0 || stored_in_one_place(&first->data, &second->data))
        return true;
    struct digest one;
    struct digest other;
    if (!take_fingerprint(first, &one, error) || !take_fingerprint(second, &other, error))
        return false;
    *same = digest_equal(&one, &other);
    return true;
}

static bool same_metadata(const struct entry *first, const struct entry *second)
{
    return first->mode == second->mode && first->uid == second->uid && first->gid == second->gid &&
           first->mtime == second->mtime && first->mtime_ns == second->mtime_ns &&
           first->device_major == second->device_major &&
           first->device_minor == second->device_minor &&
           text_equal(first->target, second->target) && xattrs_equal(first, second);
}

static bool was_there(struct tree *before, const char *path, const struct entry *entry, bool *same,
                      struct error *error)
{
    struct entry earlier;
    *same = tree_find_exactly(before, path, &earlier) && same_metadata(&earlier, entry);
    return !*same || !S_ISREG(entry->mode) || contents_compare(&earlier, entry, same, error);
}

static bool note_addition(void *context, const struct entry *entry, struct error *error)
{
    struct comparison *comparison = context;
    bool same = false;
    if (!was_there(comparison->before, entry->path, entry, &same, error))
        return false;
    /* If a file's first name is written anew, so must its others be, to stay one file. */
    if (same && entry->hard_link &&
        !was_there(comparison->before, entry->hard_link, entry, &same, error))
        return false;
    return same || comparison->visit(comparison->context, CHANGE_ADD, entry, error);
}

static bool note_removal(void *context, const struct entry *entry, struct error *error)
{
    struct comparison *comparison = context;
    struct entry now;
    if (tree_find_exactly(comparison->after, entry->path, &now))
        return true;
    auto_free char *parent = path_parent(entry->path);
    if (!tree_find_exactly(comparison->after, parent, &now) || !S_ISDIR(now.mode))
        return true;
    return comparison->visit(comparison->context, CHANGE_REMOVE, entry, error);
}

bool trees_difference(struct tree *before, struct tree *after, change_visitor *visit, void *context,
                      struct error *error)
{
    struct comparison comparison = {before, after, visit, context};
    return tree_walk(before, "/", note_removal, &comparison, error) &&
           tree_walk(after, "/", note_addition, &comparison, error);
}
