/* The files of an image on disk, read in the same way from a folder and from a tar archive. */
#pragma once

#include "bundle/store/store.h"
#include "common/base/buffer.h"

struct members;

/* A run of bytes in a file that stays open until the member is cleared. */
struct member {
    int fd;
    uint64_t offset;
    uint64_t size;
};

/* A compressed archive is unpacked into the store's cache, once. */
bool members_open(struct store *store, const char *path, struct members **members,
                  struct error *error);
/* The same for an uncompressed archive, whose descriptor it takes over. */
bool members_of_tar(int fd, struct members **members, struct error *error);
void members_close(struct members *members);
DEFINE_POINTER_CLEANUP(struct members, members_close)

/* A missing one is ERROR_NOT_FOUND. */
bool member_open(struct members *members, const char *name, struct member *member,
                 struct error *error);
void member_clear(struct member *member);
#define auto_member CLEANUP(member_clear)

bool member_read(struct members *members, const char *name, size_t limit, struct buffer *contents,
                 struct error *error);
