#include "bundle/archive/tar.h"

#include <stdio.h>
#include <string.h>
#include <tar.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/io.h"

struct ustar {
    char name[100];
    char mode[8];
    char owner[8];
    char group[8];
    char size[12];
    char time[12];
    char checksum[8];
    char type;
    char link[100];
    char magic[6];
    char version[2];
    char names_and_devices[80];
    char prefix[155];
    char unused[12];
};

static const char zeros[2 * TAR_BLOCK];

static uint64_t checksum_of(struct ustar header)
{
    memset(header.checksum, ' ', sizeof header.checksum);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const unsigned char *)&header)[i];
    return sum;
}

static bool read_octal(const char *field, size_t width, uint64_t *value)
{
    size_t i = 0;
    while (i < width && field[i] == ' ')
        i++;
    for (*value = 0; i < width && field[i] >= '0' && field[i] <= '7'; i++)
        *value = *value * 8 + (uint64_t)(field[i] - '0');
    return i == width || field[i] == ' ' || field[i] == '\0';
}

bool tar_parse_header(const unsigned char header[TAR_BLOCK], struct tar_entry *entry,
                      struct error *error)
{
    struct ustar fields;
    memcpy(&fields, header, sizeof fields);
    *entry = (struct tar_entry){.is_end = memory_is_zero(header, TAR_BLOCK)};
    if (entry->is_end)
        return true;
    uint64_t checksum = 0;
    if (!read_octal(fields.checksum, sizeof fields.checksum, &checksum) ||
        checksum != checksum_of(fields) ||
        !read_octal(fields.size, sizeof fields.size, &entry->size))
        return fail(error, "it is damaged, or is not an uncompressed tar archive");

    bool has_prefix = memcmp(fields.magic, TMAGIC, TMAGLEN) == 0 && fields.prefix[0];
    char name[sizeof entry->name];
    snprintf(name, sizeof name, "%.155s%s%.100s", has_prefix ? fields.prefix : "",
             has_prefix ? "/" : "", fields.name);
    snprintf(entry->name, sizeof entry->name, "%s", text_after(name, "./") ?: name);
    entry->is_file = fields.type == REGTYPE || fields.type == AREGTYPE;
    return true;
}

bool tar_write_entry(int fd, const char *name, const void *data, size_t size)
{
    bool is_folder = text_ends_with(name, "/");
    struct ustar header = {.owner = "0000000",
                           .group = "0000000",
                           .time = "00000000000",
                           .type = is_folder ? DIRTYPE : REGTYPE,
                           .magic = TMAGIC,
                           .version = {'0', '0'}};
    snprintf(header.name, sizeof header.name, "%s", name);
    snprintf(header.mode, sizeof header.mode, "%07o", is_folder ? 0755 : 0644);
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)size);
    snprintf(header.checksum, sizeof header.checksum, "%07o",
             (unsigned)checksum_of(header) & 0777777);
    return write_all(fd, &header, sizeof header) && write_all(fd, data, size) &&
           write_all(fd, zeros, round_up(size, TAR_BLOCK) - size);
}

bool tar_write_end(int fd)
{
    return write_all(fd, zeros, sizeof zeros);
}
