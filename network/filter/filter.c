#include "network/filter/filter.h"

#include "common/base/text.h"
#include "network/filter/site.h"

/* Room for some hundreds of connection attempts. */
#define HELD_BYTES_MAX (64 * KIB)

enum {
    PORT_DHCP = 67,
    PORT_TFTP = 69,
};

struct target filter_target(struct filter *filter, uint32_t address)
{
    struct target target = {address, address_kind(address)};
    if (target.kind != ADDRESS_RESERVED && target.kind != ADDRESS_LOOPBACK &&
        !policy_is_off(filter->policy) &&
        filter->outputs->is_host_address(filter->context, address))
        target.kind = ADDRESS_HOST;
    return target;
}

static struct target target_of_guests(struct filter *filter, uint32_t address)
{
    struct target target = filter_target(filter, address == IP_GATEWAY ? IP_LOOPBACK : address);
    if (address == IP_LOOPBACK)
        target.kind = ADDRESS_RESERVED;
    return target;
}

enum verdict filter_judge(struct filter *filter, uint32_t address, uint16_t port)
{
    return policy_judge(filter->policy, target_of_guests(filter, address), port);
}

bool filter_allows_site(struct filter *filter, uint32_t address, uint16_t port, const char *name)
{
    return policy_allows_site(filter->policy, target_of_guests(filter, address), port, name);
}

void filter_reject(struct filter *filter, const struct packet *packet)
{
    auto_buffer struct buffer frame = {0};
    frame_add_refusal(&frame, packet);
    if (frame.size > 0)
        filter->outputs->to_guest(filter->context, frame.data, frame.size);
}

void filter_refuse(struct filter *filter, const struct packet *packet, const char *site,
                   const char *reason)
{
    struct address_text address = address_show(packet->destination);
    const char *host = packet->destination == IP_GATEWAY ? HOST_NAME : address.text;
    auto_free char *what =
        packet->kind == PACKET_TCP || packet->kind == PACKET_UDP
            ? text_format("%s %s:%u%s%s", packet->kind == PACKET_TCP ? "tcp" : "udp", host,
                          packet->destination_port, site ? " for " : "", site ?: "")
            : text_format("%s %s", packet->kind == PACKET_ICMP ? "ping" : "a packet to", host);
    /* The log comes first, so that whoever sees the failure finds its reason there. */
    filter->outputs->refused(filter->context, what, reason);
    filter_reject(filter, packet);
}

static bool hold(struct filter *filter, const struct packet *packet)
{
    if (!filter->names_asked)
        filter_ask_names(filter);
    if (filter->names_awaited == 0 || filter->held.size + packet->size > HELD_BYTES_MAX)
        return false;
    buffer_add_number(&filter->held, packet->size, 4);
    buffer_add(&filter->held, packet->frame, packet->size);
    return true;
}

void filter_release(struct filter *filter)
{
    auto_buffer struct buffer held = filter->held;
    filter->held = (struct buffer){0};
    filter->names_awaited = 0;
    for (struct reader reader = reader_of(held.data, held.size); reader.left > 0;) {
        size_t size = reader_number(&reader, 4);
        filter_from_guest(filter, reader_bytes(&reader, size), size);
    }
}

void filter_change_policy(struct filter *filter, struct policy *policy)
{
    policy_inherit(policy, filter->policy);
    filter->policy = policy;
    flows_review(filter);
    filter_release(filter);
    filter->names_asked = false;
}

static bool is_echo(const struct packet *packet)
{
    return packet->flags == ICMP_ECHO_QUESTION || packet->flags == ICMP_ECHO_ANSWER;
}

static void send_to_peer(struct filter *filter, const struct packet *packet)
{
    if (packet->kind == PACKET_ICMP && !is_echo(packet))
        return;
    auto_buffer struct buffer frame = {0};
    frame_add_translated(&frame, packet, filter->peer_address, IP_GUEST);
    if (!filter->outputs->to_peer(filter->context, packet->destination, frame.data, frame.size))
        filter_refuse(filter, packet, NULL, "no such sandbox is running in the group");
}

/* libslirp would answer these itself, with servers that we do not want exposed. */
static bool is_for_built_in_server(const struct packet *packet)
{
    return packet->kind == PACKET_UDP && packet->destination == IP_GATEWAY &&
           (packet->destination_port == PORT_DHCP || packet->destination_port == PORT_TFTP);
}

static void send_outside(struct filter *filter, const struct packet *packet)
{
    if (packet->kind == PACKET_ICMP && packet->flags != ICMP_ECHO_QUESTION)
        return;
    /*
     * Only a SYN makes libslirp open a connection. It resets any other segment that it has none
     * for, which is how a connection from before a snapshot ends.
     */
    if (packet->kind == PACKET_TCP && !(packet->flags & TCP_SYN)) {
        auto_buffer struct buffer changed = {0};
        if (flows_from_guest(filter, packet, &changed) &&
            !filter->outputs->to_stack(filter->context, changed.data ?: (const char *)packet->frame,
                                       packet->size))
            filter_reject(filter, packet);
        return;
    }
    /* Bytes in a SYN would pass unread. A sender tries again without them. */
    if (packet->kind == PACKET_TCP && packet->payload.left > 0)
        return;
    if (packet->kind == PACKET_TCP)
        flows_hear_syn(&filter->flows, packet);
    enum verdict verdict = filter_judge(filter, packet->destination, packet->destination_port);
    if (verdict == VERDICT_ALLOWED && is_for_built_in_server(packet))
        verdict = VERDICT_RESERVED;
    if (verdict == VERDICT_ALLOWED && packet->kind == PACKET_UDP &&
        site_is_quic(packet->payload, packet->destination_port) &&
        !filter_allows_site(filter, packet->destination, packet->destination_port, NULL)) {
        filter_refuse(filter, packet, NULL, "QUIC needs a rule that allows the address");
    } else if (verdict == VERDICT_ALLOWED) {
        if (!filter->outputs->to_stack(filter->context, packet->frame, packet->size))
            filter_refuse(filter, packet, NULL, "libslirp is not installed on the host");
    } else if (verdict == VERDICT_RESERVED || !hold(filter, packet)) {
        filter_refuse(filter, packet, NULL, verdict_reason(verdict));
    }
}

/* Every neighbour is us, so that a packet to one is refused instead of left waiting. */
static void answer_arp(struct filter *filter, const struct packet *packet)
{
    if (packet->destination == IP_GUEST)
        return;
    auto_buffer struct buffer frame = {0};
    frame_add_arp(&frame, true, packet->destination, packet->source);
    filter->outputs->to_guest(filter->context, frame.data, frame.size);
}

void filter_from_guest(struct filter *filter, const void *frame, size_t size)
{
    struct packet packet = packet_parse(frame, size);
    if (packet.kind == PACKET_IGNORED || packet.source != IP_GUEST)
        return;
    if (packet.kind == PACKET_ARP_QUESTION)
        answer_arp(filter, &packet);
    else if (packet.kind == PACKET_FRAGMENT)
        filter_refuse(filter, &packet, NULL, "fragments are not carried");
    else if (packet.kind == PACKET_WITH_OPTIONS)
        filter_refuse(filter, &packet, NULL, "IP options are not carried");
    else if (packet.kind == PACKET_OTHER_PROTOCOL)
        filter_refuse(filter, &packet, NULL, "only TCP, UDP and ping are carried");
    else if (packet.kind == PACKET_UDP && packet.destination == IP_RESOLVER &&
             packet.destination_port == DNS_PORT)
        filter_take_query(filter, &packet);
    else if (filter->peer_address && address_is_peer(packet.destination))
        send_to_peer(filter, &packet);
    else
        send_outside(filter, &packet);
}

void filter_from_stack(struct filter *filter, const void *frame, size_t size)
{
    struct packet packet = packet_parse(frame, size);
    auto_buffer struct buffer changed = {0};
    if (packet.kind == PACKET_TCP && !flows_from_stack(filter, &packet, &changed))
        return;
    /* libslirp's UDP sockets take datagrams from anybody who finds their port. */
    bool is_datagram = packet.kind == PACKET_UDP || packet.kind == PACKET_FRAGMENT;
    /* It cuts a large one into fragments, which come in a row. Only the first has the port. */
    if (packet.kind == PACKET_FRAGMENT)
        packet.source_port = reader_big_endian(&packet.payload, 2);
    if (is_datagram && !packet.continues)
        filter->datagram_allowed =
            filter_judge(filter, packet.source, packet.source_port) == VERDICT_ALLOWED &&
            (!site_is_quic(reader_of(NULL, 0), packet.source_port) ||
             filter_allows_site(filter, packet.source, packet.source_port, NULL));
    if (!is_datagram || filter->datagram_allowed)
        filter->outputs->to_guest(filter->context, changed.data ?: frame, changed.size ?: size);
}

void filter_from_peer(struct filter *filter, const void *frame, size_t size)
{
    /* A member can pose as no host outside the group, even if its own filter is broken. */
    struct packet packet = packet_parse(frame, size);
    bool carried = packet.kind == PACKET_TCP || packet.kind == PACKET_UDP ||
                   (packet.kind == PACKET_ICMP && is_echo(&packet));
    if (carried && address_is_peer(packet.source) && packet.destination == IP_GUEST)
        filter->outputs->to_guest(filter->context, frame, packet.size);
}
