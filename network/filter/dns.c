#include "network/filter/dns.h"

#include <string.h>

#include "common/base/memory.h"
#include "network/filter/packet.h"

#define HEADER_SIZE 12
#define LABEL_LENGTH_MAX 63
#define POINTER 0xc0
#define CLASS_INTERNET 1
/* The answer bit and the operation. */
#define FLAGS_KIND 0xf800
/* An answer, with recursion wanted and done. */
#define FLAGS_ANSWER 0x8180
/* The host's resolver does not tell the true figure. */
#define TIME_TO_LIVE 30

/* A character in lower case, or 0 for one that no host's name has. */
static char name_character(unsigned char byte)
{
    if (byte >= 'A' && byte <= 'Z')
        return (char)(byte + 'a' - 'A');
    bool plain = (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9');
    return plain || byte == '-' || byte == '_' ? (char)byte : '\0';
}

static bool read_name(struct reader *reader, char *name)
{
    size_t used = 0;
    for (size_t length; (length = reader_number(reader, 1)) > 0;) {
        const unsigned char *label = reader_bytes(reader, length);
        if (!label || length > LABEL_LENGTH_MAX ||
            used + (used > 0) + length > HOST_NAME_LENGTH_MAX)
            return false;
        if (used > 0)
            name[used++] = '.';
        for (size_t i = 0; i < length; i++)
            name[used++] = name_character(label[i]);
    }
    if (memchr(name, '\0', used))
        memset(name, 0, used);
    return true;
}

bool dns_parse_query(const void *data, size_t size, struct dns_query *query)
{
    struct reader reader = reader_of(data, size);
    *query = (struct dns_query){.id = reader_big_endian(&reader, 2)};
    uint16_t flags = reader_big_endian(&reader, 2);
    uint16_t questions = reader_big_endian(&reader, 2);
    reader_bytes(&reader, 6);
    if ((flags & FLAGS_KIND) || questions != 1 || !read_name(&reader, query->name))
        return false;
    query->type = reader_big_endian(&reader, 2);
    if (reader_big_endian(&reader, 2) != CLASS_INTERNET)
        return false;
    query->question_size = (uint16_t)(size - reader.left - HEADER_SIZE);
    memcpy(query->question, (const char *)data + HEADER_SIZE, query->question_size);
    return true;
}

static void add_start(struct buffer *message, const struct dns_query *query, enum dns_status status,
                      size_t records)
{
    buffer_add_big_endian(message, query->id, 2);
    buffer_add_big_endian(message, FLAGS_ANSWER | status, 2);
    buffer_add_big_endian(message, 1, 2);
    buffer_add_big_endian(message, records, 2);
    buffer_add_big_endian(message, 0, 4);
    buffer_add(message, query->question, smaller(query->question_size, sizeof query->question));
}

void dns_add_answer(struct buffer *message, const struct dns_query *query, enum dns_status status,
                    const uint32_t *addresses, size_t count)
{
    add_start(message, query, status, count);
    for (size_t i = 0; i < count; i++) {
        buffer_add_big_endian(message, POINTER << 8 | HEADER_SIZE, 2);
        buffer_add_big_endian(message, DNS_A, 2);
        buffer_add_big_endian(message, CLASS_INTERNET, 2);
        buffer_add_big_endian(message, TIME_TO_LIVE, 4);
        buffer_add_big_endian(message, 4, 2);
        buffer_add_big_endian(message, addresses[i], 4);
    }
}

static void skip_name(struct reader *reader)
{
    size_t length = 0;
    while ((length = reader_number(reader, 1)) > 0 && length < POINTER)
        reader_bytes(reader, length);
    if (length > 0)
        reader_bytes(reader, 1);
}

bool dns_add_relayed(struct buffer *message, const struct dns_query *query, const void *reply,
                     size_t size)
{
    struct reader reader = reader_of(reply, size);
    size_t count = reader_big_endian(&reader, 8) & 0xffff;
    reader_bytes(&reader, 4);
    skip_name(&reader);
    reader_bytes(&reader, 4);
    /* Names in the records point back by offset, which holds if both questions are as long. */
    if (reader.failed || size - reader.left != HEADER_SIZE + (size_t)query->question_size)
        return false;
    const unsigned char *records = reader.next;
    for (size_t i = 0; i < count && !reader.failed; i++) {
        skip_name(&reader);
        reader_bytes(&reader, 8);
        reader_bytes(&reader, reader_big_endian(&reader, 2));
    }
    if (reader.failed)
        return false;
    add_start(message, query, DNS_FOUND, count);
    buffer_add(message, records, (size_t)(reader.next - records));
    return true;
}
