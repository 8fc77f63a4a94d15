/* What the files behind spec/lock.h share. */
#pragma once

#include "spec/lock.h"

#define LOCK_FORMAT_VERSION 1

struct lock {
    char *path;
    enum lock_mode mode;
    bool exists;
    json_t *stored;    /* the file's entries, all checked, and as lock_entry_to_json() gives them */
    json_t *unclaimed; /* those of them that nothing has asked for yet */
    struct lock_entry **entries;
    size_t entry_count;
};

/* The claimed entries, as `stored` holds those of the file. */
json_t *lock_entries_to_json(const struct lock *lock);
