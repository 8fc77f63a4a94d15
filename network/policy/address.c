#include "network/policy/address.h"

#include <stdio.h>

#include "common/base/memory.h"

#define MASK(bits) ((uint32_t)(UINT64_MAX << (32 - (bits))))
#define PEER_BLOCK IPV4(240, 0, 0, 0)
#define PEER_MASK MASK(5)

/* The first that fits counts. The ranges kept for documentation lead nowhere, and pass as public.
 */
static const struct block {
    uint32_t address;
    uint32_t mask;
    enum address_kind kind;
} blocks[] = {
    {IPV4(0, 0, 0, 0), MASK(8), ADDRESS_RESERVED},
    {IP_GUEST & IP_GUEST_MASK, IP_GUEST_MASK, ADDRESS_RESERVED},
    {IPV4(10, 0, 0, 0), MASK(8), ADDRESS_PRIVATE},
    /* Alibaba Cloud serves each machine's secrets here, where a name must not lead. */
    {IPV4(100, 100, 100, 200), MASK(32), ADDRESS_LINK_LOCAL},
    {IPV4(100, 64, 0, 0), MASK(10), ADDRESS_PRIVATE},
    {IP_LOOPBACK, MASK(32), ADDRESS_LOOPBACK},
    /* The gateway stands for 127.0.0.1 alone. */
    {IPV4(127, 0, 0, 0), MASK(8), ADDRESS_RESERVED},
    /* Azure serves each machine's secrets at this public address. */
    {IPV4(168, 63, 129, 16), MASK(32), ADDRESS_LINK_LOCAL},
    {IPV4(169, 254, 0, 0), MASK(16), ADDRESS_LINK_LOCAL},
    {IPV4(172, 16, 0, 0), MASK(12), ADDRESS_PRIVATE},
    {IPV4(192, 0, 0, 0), MASK(24), ADDRESS_LINK_LOCAL},
    {IPV4(192, 168, 0, 0), MASK(16), ADDRESS_PRIVATE},
    {IPV4(198, 18, 0, 0), MASK(15), ADDRESS_PRIVATE},
    {IPV4(224, 0, 0, 0), MASK(3), ADDRESS_RESERVED},
};

static const struct block *block_of(uint32_t address, uint32_t mask)
{
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (mask >= blocks[i].mask && (address & blocks[i].mask) == blocks[i].address)
            return &blocks[i];
    }
    return NULL;
}

enum address_kind address_kind(uint32_t address)
{
    const struct block *block = block_of(address, MASK(32));
    return block ? block->kind : ADDRESS_PUBLIC;
}

bool range_is_closed(uint32_t address, uint32_t mask)
{
    return block_of(address, mask) != NULL;
}

bool range_is_link_local(uint32_t address, uint32_t mask)
{
    const struct block *block = block_of(address, mask);
    return block && block->kind == ADDRESS_LINK_LOCAL;
}

/* FNV-1a. Guests keep these addresses in memory across releases, so this must never change. */
uint32_t peer_address(const char *name)
{
    uint32_t hash = 2166136261U;
    for (; *name; name++) {
        int letter = *name >= 'A' && *name <= 'Z' ? *name + 'a' - 'A' : *name;
        hash = (hash ^ (unsigned char)letter) * 16777619U;
    }
    return PEER_BLOCK | ((hash ^ hash >> 27) & ~PEER_MASK);
}

bool address_is_peer(uint32_t address)
{
    return (address & PEER_MASK) == PEER_BLOCK;
}

struct address_text address_show(uint32_t address)
{
    struct address_text shown;
    snprintf(shown.text, sizeof shown.text, "%u.%u.%u.%u", address >> 24, address >> 16 & 255,
             address >> 8 & 255, address & 255);
    return shown;
}
