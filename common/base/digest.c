#include "common/base/digest.h"

#include <endian.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <string.h>

#include "common/base/hex.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#define PIECE_SIZE (256 * KIB)

struct hasher {
    struct sha256_ctx context;
};

struct hasher *hasher_new(void)
{
    struct hasher *hasher = allocate(sizeof *hasher);
    sha256_init(&hasher->context);
    return hasher;
}

void hasher_add(struct hasher *hasher, const void *data, size_t size)
{
    if (size > 0)
        sha256_update(&hasher->context, size, data);
}

void hasher_add_number(struct hasher *hasher, uint64_t number)
{
    uint64_t bytes = htole64(number);
    hasher_add(hasher, &bytes, sizeof bytes);
}

void hasher_add_text(struct hasher *hasher, const char *text)
{
    hasher_add_number(hasher, text ? strlen(text) : UINT64_MAX);
    if (text)
        hasher_add(hasher, text, strlen(text));
}

struct digest hasher_finish(struct hasher *hasher)
{
    struct digest digest;
#if NETTLE_VERSION_MAJOR < 4
    sha256_digest(&hasher->context, sizeof digest.bytes, digest.bytes);
#else
    sha256_digest(&hasher->context, digest.bytes);
#endif
    return digest;
}

void hasher_free(struct hasher *hasher)
{
    free(hasher);
}

struct digest digest_of(const void *data, size_t size)
{
    struct hasher hasher;
    sha256_init(&hasher.context);
    hasher_add(&hasher, data, size);
    return hasher_finish(&hasher);
}

bool digest_of_fd(int fd, struct digest *digest, struct error *error)
{
    return digest_of_start(fd, UINT64_MAX, digest, error);
}

bool digest_of_start(int fd, uint64_t size, struct digest *digest, struct error *error)
{
    auto_hasher struct hasher *hasher = hasher_new();
    auto_free char *piece = allocate(PIECE_SIZE);
    ssize_t count = 0;
    for (uint64_t done = 0;
         (count = pread(fd, piece, smaller(PIECE_SIZE, size - done), (off_t)done)) > 0;
         done += (uint64_t)count)
        hasher_add(hasher, piece, (size_t)count);
    *digest = hasher_finish(hasher);
    return count == 0 || fail_errno(error, "cannot read a file to hash it");
}

bool digest_equal(const struct digest *first, const struct digest *second)
{
    return memcmp(first->bytes, second->bytes, DIGEST_SIZE) == 0;
}

struct digest_text digest_name(const struct digest *digest)
{
    struct digest_text name = {"sha256:"};
    hex_encode(digest->bytes, DIGEST_SIZE, name.text + strlen(name.text));
    return name;
}

struct digest_text digest_hex(const struct digest *digest)
{
    struct digest_text hex;
    hex_encode(digest->bytes, DIGEST_SIZE, hex.text);
    return hex;
}

bool digest_parse(const char *text, struct digest *digest, struct error *error)
{
    const char *hex = text_after(text, "sha256:");
    return (hex && hex_decode(hex, digest->bytes, DIGEST_SIZE)) ||
           fail(error, "'%.100s' is not sha256: and 64 lower-case hexadecimal digits", text);
}
