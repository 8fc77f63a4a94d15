/*
 * DNS as the guest speaks it. Nothing of a query goes further than its name and type, so it can
 * carry no other message out.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/settings/network_rule.h"

#define DNS_PORT 53
/* As many addresses as fit in 512 bytes after the longest question. */
#define DNS_ADDRESSES_MAX 15

enum dns_type {
    DNS_A = 1,
    DNS_MX = 15,
    DNS_TXT = 16,
    DNS_AAAA = 28,
    DNS_SRV = 33,
};

enum dns_status {
    DNS_FOUND = 0,
    DNS_FAILED = 2,
    DNS_NO_SUCH_NAME = 3,
};

struct dns_query {
    uint16_t id;
    uint16_t type;
    /* In lower case. Empty for the root, or for bytes that no host's name has. */
    char name[HOST_NAME_LENGTH_MAX + 1];
    /* The question as it was asked, for the answer to repeat. */
    unsigned char question[HOST_NAME_LENGTH_MAX + 6];
    uint16_t question_size;
};

/* Takes nothing but a standard query with one question of the internet's class. */
bool dns_parse_query(const void *data, size_t size, struct dns_query *query);

void dns_add_answer(struct buffer *message, const struct dns_query *query, enum dns_status status,
                    const uint32_t *addresses, size_t count);
/* Answers with the records of a server's reply to the same question, less its other sections. */
bool dns_add_relayed(struct buffer *message, const struct dns_query *query, const void *reply,
                     size_t size);
