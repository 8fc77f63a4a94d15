/* A guest's query. The same bytes then serve as a server's reply. */
#include <assert.h>
#include <string.h>

#include "network/filter/dns.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dns_query query;
    if (!dns_parse_query(data, size, &query))
        return 0;
    assert(strspn(query.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == strlen(query.name));

    const uint32_t addresses[DNS_ADDRESSES_MAX] = {0};
    auto_buffer struct buffer answer = {0};
    dns_add_answer(&answer, &query, DNS_FOUND, addresses, DNS_ADDRESSES_MAX);
    assert(answer.size <= 512);
    auto_buffer struct buffer relayed = {0};
    bool understood = dns_add_relayed(&relayed, &query, answer.data, answer.size);
    assert(understood && relayed.size == answer.size);

    buffer_clear(&relayed);
    dns_add_relayed(&relayed, &query, data, size);
    assert(relayed.size <= size);
    return 0;
}
