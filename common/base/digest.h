/* SHA-256 digests. */
#pragma once

#include <stdint.h>

#include "common/base/cleanup.h"
#include "common/base/error.h"

#define DIGEST_SIZE 32

struct digest {
    unsigned char bytes[DIGEST_SIZE];
};

/* Returned by value, so that `digest_name(&digest).text` can be a printf argument. */
struct digest_text {
    char text[sizeof "sha256:" + 2 * (size_t)DIGEST_SIZE];
};

struct digest digest_of(const void *data, size_t size);
/* The digest of a whole file, whatever the descriptor's offset. */
bool digest_of_fd(int fd, struct digest *digest, struct error *error);
/* The same for no more than its first `size` bytes. */
bool digest_of_start(int fd, uint64_t size, struct digest *digest, struct error *error);
bool digest_equal(const struct digest *first, const struct digest *second);

/* With "sha256:" in front, and without. */
struct digest_text digest_name(const struct digest *digest);
struct digest_text digest_hex(const struct digest *digest);
/* Reads "sha256:" and 64 hexadecimal digits. */
bool digest_parse(const char *text, struct digest *digest, struct error *error);

struct hasher;

struct hasher *hasher_new(void) __attribute__((returns_nonnull));
void hasher_add(struct hasher *hasher, const void *data, size_t size);
/* For keys made of several values: no two sequences of these give the same bytes. NULL is a value.
 */
void hasher_add_text(struct hasher *hasher, const char *text);
void hasher_add_number(struct hasher *hasher, uint64_t number);
/* Gives the digest and starts afresh. */
struct digest hasher_finish(struct hasher *hasher);
void hasher_free(struct hasher *hasher);

DEFINE_POINTER_CLEANUP(struct hasher, hasher_free)
#define auto_hasher CLEANUP(hasher_free_pointer)
