/*
 * Tar's headers. The runtime reads saved bundles, and libarchive would cost every restore the time
 * to load it.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

#define TAR_BLOCK 512
#define TAR_END_MARK_SIZE ((size_t)2 * TAR_BLOCK)
#define TAR_PAX_TYPE 'x'

struct tar_header {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type, link[100];
    char magic[6], version[2], owner[32], group[32], major[8], minor[8], prefix[155], unused[12];
};

_Static_assert(sizeof(struct tar_header) == TAR_BLOCK, "a header is one block");

/* False, with the field holding 0, if the number does not fit. */
bool tar_set_octal(char *field, size_t size, uint64_t number);
#define SET_OCTAL(field, number) tar_set_octal(field, sizeof(field), number)

/* Tar allows both, and a digest covers the choice: layers have the first, saved bundles the other.
 */
enum checksum_digits {
    SIX_DIGITS = 6,
    SEVEN_DIGITS = 7
};

/* Completes the header with its magic and checksum, and adds it. */
void tar_add_header(struct buffer *output, struct tar_header *header, enum checksum_digits digits);
/* Adds the zeros that follow `size` bytes of data. */
void tar_add_padding(struct buffer *output, uint64_t size);
void tar_add_end_mark(struct buffer *output);

struct tar_member {
    char type; /* as in <tar.h> */
    char *name;
    char *link;
    uint64_t offset; /* of its data */
    uint64_t size;
};

/* Reads the member at `*position`, and moves that past it. At the end mark its name stays NULL. */
bool tar_read_member(int fd, uint64_t *position, struct tar_member *member, struct error *error);
void tar_member_clear(struct tar_member *member);
#define auto_tar_member __attribute__((cleanup(tar_member_clear)))
