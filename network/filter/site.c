/* Tells what a connection speaks. Whatever a lenient server might take for TLS or HTTP counts. */
#include "network/filter/site.h"

#include <ctype.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/settings/network_rule.h"

#define PORT_HTTPS 443
#define QUIC_LONG_HEADER 0x80

void site_clear(struct site_reader *site)
{
    buffer_clear(&site->held);
}

void site_object(struct site_reader *site, const char *objection)
{
    site->objection = site->objection ?: objection;
}

void site_show_name(struct site_reader *site, const char *name, size_t length)
{
    length -= length > 0 && name[length - 1] == '.';
    auto_free char *plain = text_copy_span(name, length);
    text_to_lower(plain);
    /* With any other character, a server might read less of it than a wildcard is compared to. */
    if (length == 0 || length > HOST_NAME_LENGTH_MAX ||
        strspn(plain, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != length)
        site_object(site, "it asks for something that is not a host's name");
    else if (!site->allows(site->context, plain))
        site_object(site, "no rule allows that name at this address");
    site->has_shown_name = true;
}

/* These take a record's header and one byte more: a type, a version, a length, a message's type. */
static bool is_hello(const unsigned char *bytes)
{
    return bytes[0] == 22 && bytes[1] == 3 && bytes[2] <= 4 && bytes[3] <= 0x40 && bytes[5] == 1;
}

static bool may_be_tls(const unsigned char *bytes)
{
    /* Some servers take any low version, and pass over a warning that comes first. */
    return (bytes[0] >= 20 && bytes[0] <= 24 && bytes[1] == 3) ||
           ((bytes[0] == 21 || bytes[0] == 22) && bytes[1] < 0x10 && bytes[5] == 1);
}

static bool is_ssl2_hello(const unsigned char *bytes)
{
    return bytes[0] >= 0x80 && bytes[2] == 1 && bytes[3] == 3 && bytes[4] <= 4;
}

static void begin_tls(struct site_reader *site, bool is_late)
{
    buffer_clear(&site->held);
    site->stage = SITE_TLS;
    site->tls.is_late = is_late;
    struct reader start = reader_of(site->latest, sizeof site->latest);
    while (start.left > 0 && site->stage == SITE_TLS && !site->objection)
        site_read_tls(site, &start);
}

static void end_opening(struct site_reader *site)
{
    site->stage = site_holds_request(site) ? SITE_REQUEST_LINE : SITE_PRELUDE;
    if (site->stage == SITE_REQUEST_LINE)
        site_take_line(site);
    buffer_clear(&site->held);
}

static void add_to_opening(struct site_reader *site, unsigned char byte)
{
    struct buffer *line = &site->held;
    if (line->size == 0 && isspace(byte))
        return;
    bool ends = byte == '\n' || (line->size > 0 && line->data[line->size - 1] == '\r');
    buffer_add(line, &byte, 1);
    if (line->size > SITE_MESSAGE_MAX && site_begins_as_request(site))
        site_object(site, "a line of its HTTP request is too long");
    else if (ends || line->size > SITE_MESSAGE_MAX)
        end_opening(site);
}

static void read_unknown(struct site_reader *site, unsigned char byte)
{
    memmove(site->latest, site->latest + 1, sizeof site->latest - 1);
    site->latest[sizeof site->latest - 1] = byte;
    bool is_start = ++site->opening_size == sizeof site->latest;
    if (is_start && may_be_tls(site->latest))
        begin_tls(site, false);
    else if (is_start && !site->has_shown_name && is_ssl2_hello(site->latest))
        site_object(site, "its TLS shows no server name");
    else if (site->opening_size > sizeof site->latest && is_hello(site->latest) &&
             !site_begins_as_request(site))
        begin_tls(site, true);
    else if (site->stage == SITE_OPENING)
        add_to_opening(site, byte);
    else if (site->opening_size >= SITE_PRELUDE_MAX)
        site->stage = SITE_DONE;
}

static bool conclude(struct site_reader *site)
{
    if (site->objection)
        site->stage = SITE_DONE;
    if (site->stage == SITE_DONE)
        buffer_clear(&site->held);
    return !site->objection;
}

bool site_read(struct site_reader *site, const void *data, size_t size)
{
    struct reader input = reader_of(data, size);
    while (input.left > 0 && site->stage != SITE_DONE && !site->objection) {
        size_t passed = smaller(site->skipped, input.left);
        site->skipped -= passed;
        if (passed > 0)
            reader_bytes(&input, passed);
        else if (site->stage == SITE_OPENING || site->stage == SITE_PRELUDE)
            read_unknown(site, reader_number(&input, 1));
        else if (site->stage == SITE_TLS)
            site_read_tls(site, &input);
        else
            site_read_http(site, &input);
    }
    return conclude(site);
}

bool site_end(struct site_reader *site)
{
    /* To some servers, the end of the bytes ends a request's line and its headers too. */
    bool is_in_head = site->stage == SITE_OPENING || site->stage == SITE_REQUEST_LINE ||
                      site->stage == SITE_HEADERS;
    return is_in_head ? site_read(site, "\n\n", 2) : conclude(site);
}

bool site_may_yet_greet(const struct site_reader *site)
{
    return site->stage == SITE_TLS
               ? !site->tls.has_greeted
               : site->stage != SITE_DONE && site->opening_size < sizeof site->latest;
}

bool site_is_quic(struct reader datagram, uint16_t port)
{
    bool is_long = reader_number(&datagram, 1) & QUIC_LONG_HEADER;
    uint32_t version = reader_big_endian(&datagram, 4);
    /* On HTTP/3's port, any: a connection from before a change of rules has no mark. */
    if (port == PORT_HTTPS)
        return true;
    /* Versions 1 and 2, and the drafts. */
    return is_long && !datagram.failed &&
           (version == 1 || version == 0x6b3343cf || version >> 8 == 0xff0000);
}
