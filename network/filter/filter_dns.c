/* The filter's name server. A refused name "does not exist": resolvers retry any other failure. */
#include <string.h>

#include "common/base/text.h"
#include "network/filter/filter.h"

#define OWN_DOMAIN ".hardtack.internal"
/* How many of a long list's names are looked up unasked. */
#define NAMES_ASKED_MAX 64

static void send_message(struct filter *filter, const struct lookup *lookup,
                         const struct buffer *message)
{
    auto_buffer struct buffer frame = {0};
    frame_add_udp(&frame, IP_RESOLVER, DNS_PORT, lookup->guest_port, message);
    filter->outputs->to_guest(filter->context, frame.data, frame.size);
}

static void answer(struct filter *filter, const struct lookup *lookup, enum dns_status status,
                   const uint32_t *addresses, size_t count)
{
    auto_buffer struct buffer message = {0};
    dns_add_answer(&message, &lookup->query, status, addresses,
                   lookup->query.type == DNS_A ? count : 0);
    send_message(filter, lookup, &message);
}

static void refuse_name(struct filter *filter, const struct lookup *lookup, const char *reason)
{
    /* Resolvers ask for AAAA along with A, and one line in the log will do. */
    if (lookup->query.type != DNS_AAAA) {
        auto_free char *what = text_format("the name %s", lookup->query.name);
        filter->outputs->refused(filter->context, what, reason);
    }
    answer(filter, lookup, DNS_NO_SUCH_NAME, NULL, 0);
}

/* Leaves the addresses that the guest may use in `open`, as it spells them, and counts them. */
static size_t learn(struct filter *filter, const struct lookup_result *result, uint32_t *open,
                    enum verdict *best)
{
    size_t count = 0;
    for (size_t i = 0; i < smaller(result->address_count, DNS_ADDRESSES_MAX); i++) {
        uint32_t address = result->addresses[i];
        enum verdict verdict =
            policy_learn(filter->policy, result->lookup.query.name, filter_target(filter, address));
        if (verdict == VERDICT_ALLOWED)
            open[count++] = address == IP_LOOPBACK ? IP_GATEWAY : address;
        *best = larger(*best, verdict);
    }
    return count;
}

void filter_take_result(struct filter *filter, const struct lookup_result *result)
{
    const struct lookup *lookup = &result->lookup;
    uint32_t open[DNS_ADDRESSES_MAX];
    enum verdict verdict = VERDICT_OFF;
    size_t count = learn(filter, result, open, &verdict);
    auto_buffer struct buffer message = {0};
    if (lookup->guest_port == 0) {
        if (filter->names_awaited > 0 && --filter->names_awaited == 0)
            filter_release(filter);
    } else if (count == 0 && result->address_count > 0) {
        refuse_name(filter, lookup, verdict_reason(verdict));
    } else if (result->reply_size == 0) {
        answer(filter, lookup, result->status, open, count);
    } else if (result->reply_size <= sizeof result->reply &&
               dns_add_relayed(&message, &lookup->query, result->reply, result->reply_size)) {
        send_message(filter, lookup, &message);
    } else {
        answer(filter, lookup, DNS_FAILED, NULL, 0);
    }
}

static bool answer_for_peer(struct filter *filter, const struct lookup *lookup)
{
    const char *name = lookup->query.name;
    size_t suffix = text_ends_with(name, OWN_DOMAIN) ? strlen(OWN_DOMAIN) : 0;
    auto_free char *member = text_copy_span(name, strlen(name) - suffix);
    uint32_t address = peer_address(member);
    if (!filter->peer_address || !filter->outputs->to_peer(filter->context, address, NULL, 0))
        return false;
    answer(filter, lookup, DNS_FOUND, &address, 1);
    return true;
}

static void answer_for_outside(struct filter *filter, const struct lookup *lookup)
{
    uint16_t type = lookup->query.type;
    /* With an allow list, these records would be a way to talk to servers that are not on it. */
    bool relayed = (type == DNS_MX || type == DNS_TXT || type == DNS_SRV) &&
                   policy_has_internet(filter->policy);
    enum verdict verdict = policy_judge_name(filter->policy, lookup->query.name);
    if (verdict != VERDICT_ALLOWED)
        refuse_name(filter, lookup, verdict_reason(verdict));
    else if (text_ends_with(lookup->query.name, OWN_DOMAIN))
        answer(filter, lookup, DNS_NO_SUCH_NAME, NULL, 0);
    else if (type != DNS_A && !relayed)
        answer(filter, lookup, DNS_FOUND, NULL, 0);
    else if (!filter->outputs->look_up(filter->context, lookup))
        answer(filter, lookup, DNS_FAILED, NULL, 0);
}

void filter_take_query(struct filter *filter, const struct packet *packet)
{
    struct lookup_result own = {.lookup.guest_port = packet->source_port};
    const struct lookup *lookup = &own.lookup;
    if (packet->source_port == 0 ||
        !dns_parse_query(packet->payload.next, packet->payload.left, &own.lookup.query))
        return;
    if (lookup->query.name[0] == '\0') {
        answer(filter, lookup, DNS_NO_SUCH_NAME, NULL, 0);
    } else if (text_equal(lookup->query.name, HOST_NAME)) {
        own.addresses[own.address_count++] = IP_LOOPBACK;
        filter_take_result(filter, &own);
    } else if (!answer_for_peer(filter, lookup)) {
        answer_for_outside(filter, lookup);
    }
}

void filter_ask_names(struct filter *filter)
{
    filter->names_asked = true;
    auto_list struct list names = {0};
    policy_list_names(filter->policy, &names);
    for (size_t i = 0; i < smaller(names.count, NAMES_ASKED_MAX); i++) {
        struct lookup lookup = {.query.type = DNS_A};
        memcpy(lookup.query.name, names.items[i], strlen(names.items[i]));
        filter->names_awaited += filter->outputs->look_up(filter->context, &lookup);
    }
}
