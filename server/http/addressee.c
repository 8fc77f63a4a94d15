#include "server/http/addressee.h"

#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"

#define DIGITS "0123456789"
#define ID_LETTERS DIGITS "abcdefghijklmnopqrstuvwxyz"

char *host_without_port(const char *authority)
{
    bool bracketed = authority[0] == '[';
    const char *start = authority + bracketed;
    char *host = text_copy_span(start, strcspn(start, bracketed ? "]" : ":/"));
    text_to_lower(host);
    return host;
}

static bool read_port(const char *text, struct addressee *addressee, struct error *error)
{
    uint64_t port = ENVD_PORT;
    if (text && !parse_number(text, 1, UINT16_MAX, &port, error))
        return fail_context(error, "the sandbox's port");
    addressee->port = (uint16_t)port;
    return true;
}

bool addressee_parse(const char *host, const char *id, const char *port,
                     struct addressee *addressee, struct error *error)
{
    if (id) {
        addressee->id = text_copy(id);
        return read_port(port, addressee, error);
    }
    auto_free char *name = host_without_port(host ? host : "");
    size_t port_length = strspn(name, DIGITS);
    if (port_length == 0 || name[port_length] != '-')
        return true;
    const char *named_id = name + port_length + 1;
    size_t id_length = strspn(named_id, ID_LETTERS);
    if (id_length == 0 || named_id[id_length] != '.')
        return true;
    const char *rest = named_id + id_length + 1;
    addressee->id = text_copy_span(named_id, id_length);
    addressee->ticket = text_copy_span(rest, strcspn(rest, "."));
    name[port_length] = '\0';
    return read_port(name, addressee, error);
}

void addressee_clear(struct addressee *addressee)
{
    free(take_pointer(addressee->id));
    free(take_pointer(addressee->ticket));
}
