#include "bundle/archive/tar.h"

#include <string.h>
#include <tar.h>

#include "common/base/cleanup.h"
#include "common/base/list.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/io.h"

#define GNU_NAME_TYPE 'L'
#define GNU_LINK_TYPE 'K'
/* The most that libarchive reads of a pax header or a long name. */
#define EXTENSION_SIZE_MAX MIB
/* No file is as large, and no sum of an offset and such a size wraps around. */
#define MEMBER_SIZE_MAX (UINT64_C(1) << 55)

bool tar_set_octal(char *field, size_t size, uint64_t number)
{
    bool fits = number >> 3 * (size - 1) == 0;
    number = fits ? number : 0;
    field[size - 1] = '\0';
    for (size_t i = size - 1; i > 0; i--, number >>= 3)
        field[i - 1] = (char)('0' + (number & 7));
    return fits;
}

/* This blanks the checksum's own field, as it counts so. */
static uint64_t checksum_of(struct tar_header *header)
{
    memset(header->checksum, ' ', sizeof header->checksum);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof *header; i++)
        sum += ((const unsigned char *)header)[i];
    return sum;
}

void tar_add_header(struct buffer *output, struct tar_header *header, enum checksum_digits digits)
{
    memcpy(header->magic, TMAGIC, TMAGLEN);
    memcpy(header->version, TVERSION, TVERSLEN);
    tar_set_octal(header->checksum, digits + 1, checksum_of(header));
    buffer_add(output, header, sizeof *header);
}

static const char zeros[TAR_END_MARK_SIZE];

void tar_add_padding(struct buffer *output, uint64_t size)
{
    buffer_add(output, zeros, round_up(size, TAR_BLOCK) - size);
}

void tar_add_end_mark(struct buffer *output)
{
    buffer_add(output, zeros, sizeof zeros);
}

/* GNU's form for what octal cannot hold is a first byte of 0x80, and then the number's bytes. */
static bool read_number(const char *field, size_t width, uint64_t *value)
{
    size_t i = 0;
    *value = 0;
    if ((unsigned char)field[0] == 0x80) {
        for (i = 1; i < width && *value < MEMBER_SIZE_MAX; i++)
            *value = *value << 8 | (unsigned char)field[i];
        return i == width;
    }
    while (i < width && field[i] == ' ')
        i++;
    for (; i < width && field[i] >= '0' && field[i] <= '7'; i++)
        *value = *value * 8 + (uint64_t)(field[i] - '0');
    return i == width || field[i] == ' ' || field[i] == '\0';
}

static bool fail_to_read(struct error *error)
{
    return errno == ENODATA ? fail(error, "it is cut short, or is not a whole tar archive")
                            : fail_errno(error, "cannot read it");
}

static bool fail_as_damaged(struct error *error)
{
    return fail(error, "it is damaged, or is not an uncompressed tar archive");
}

/* A pax record is "LENGTH KEY=VALUE\n". Only those that say where a file is found are kept. */
static bool read_extension(int fd, const struct tar_member *member, struct list *records,
                           struct error *error)
{
    if (member->size > EXTENSION_SIZE_MAX)
        return fail_as_damaged(error);
    auto_free char *text = allocate(member->size + 1);
    if (!read_exactly_at(fd, text, member->size, member->offset))
        return fail_to_read(error);
    if (member->type != TAR_PAX_TYPE) {
        pairs_set(records, member->type == GNU_NAME_TYPE ? "path" : "linkpath", text);
        return true;
    }
    for (char *record = text, *pair; *record;) {
        size_t length = strtoull(record, &pair, 10);
        if (length > member->size - (size_t)(record - text) || record + length < pair + 2)
            return fail_as_damaged(error);
        record += length;
        record[-1] = '\0';
        if (text_starts_with(pair, " path=") || text_starts_with(pair, " linkpath=") ||
            text_starts_with(pair, " size="))
            pairs_put(records, pair + 1);
    }
    return true;
}

bool tar_read_member(int fd, uint64_t *position, struct tar_member *member, struct error *error)
{
    auto_list struct list records = {0};
    struct tar_header header;
    for (bool is_extension = true; is_extension;) {
        uint64_t checksum = 0;
        if (!read_exactly_at(fd, &header, sizeof header, *position))
            return fail_to_read(error);
        if (memory_is_zero(&header, sizeof header))
            return true;
        if (!read_number(header.checksum, sizeof header.checksum, &checksum) ||
            checksum != checksum_of(&header) ||
            !read_number(header.size, sizeof header.size, &member->size))
            return fail_as_damaged(error);
        member->type = header.type;
        member->offset = *position + TAR_BLOCK;
        is_extension = header.type == TAR_PAX_TYPE || header.type == GNU_NAME_TYPE ||
                       header.type == GNU_LINK_TYPE;
        if (is_extension && !read_extension(fd, member, &records, error))
            return false;
        if (!is_extension && pairs_get(&records, "size"))
            member->size = strtoull(pairs_get(&records, "size"), NULL, 10);
        if (member->size > MEMBER_SIZE_MAX)
            return fail_as_damaged(error);
        *position = member->offset + round_up(member->size, TAR_BLOCK);
    }
    const char *prefix = memcmp(header.magic, TMAGIC, TMAGLEN) == 0 ? header.prefix : "";
    member->name =
        text_copy(pairs_get(&records, "path")) ?: text_format("%.155s/%.100s", prefix, header.name);
    member->link = text_copy(pairs_get(&records, "linkpath")) ?: text_format("%.100s", header.link);
    return true;
}

void tar_member_clear(struct tar_member *member)
{
    free(member->name);
    free(member->link);
}
