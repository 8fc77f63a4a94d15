/* The digests of a template's files, kept from build to build so that only edits are read. */
#pragma once

#include <sys/stat.h>

#include "bundle/store/store.h"

/* No program can set the change time, so every edit shows here, even one that hides its tracks. */
struct stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    uint64_t modified_ns;
    uint64_t changed_ns;
};

struct stamp stamp_of(const struct stat *status);
bool file_has_stamp(int fd, const struct stamp *stamp);

struct known_file;

struct file_digests {
    struct store *store;
    struct digest key;
    struct known_file *earlier; /* sorted */
    size_t earlier_count;
    struct known_file *seen;
    size_t seen_count;
    bool learned;
};

/* `owner` names whose files these are, such as by the template's path. */
bool file_digests_load(struct file_digests *digests, struct store *store, const char *owner,
                       struct error *error);
/* Whether the digest is known, with no need to open the file. */
bool file_digests_find(struct file_digests *digests, const struct stamp *stamp,
                       struct digest *digest);
/* Reads the file only if its digest is not known. */
bool file_digests_get(struct file_digests *digests, int fd, struct digest *digest,
                      struct error *error);
/* Keeps those that this build asked for. */
bool file_digests_save(struct file_digests *digests, struct error *error);
void file_digests_clear(struct file_digests *digests);
