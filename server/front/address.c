#include "server/front/address.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "common/base/loopback.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "server/http/addressee.h"

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]"

static void spell(struct address *address, char *number, size_t room)
{
    char port[NI_MAXSERV] = "0";
    getnameinfo((struct sockaddr *)&address->socket, address->size, number, (socklen_t)room, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    address->port = (uint16_t)strtoul(port, NULL, 10);
}

bool address_parse(const char *text, struct address *address, struct error *error)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    auto_free char *host = colon && colon > text ? host_without_port(text) : text_copy("127.0.0.1");
    uint64_t ignored = 0;
    if (!parse_number(port, 0, UINT16_MAX, &ignored, error))
        return fail_context(error, "'%s' is not PORT or HOST:PORT", text);
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int problem = getaddrinfo(host, port, &wanted, &found);
    if (problem != 0)
        return fail_as(error, ERROR_USAGE, "cannot listen on %s: %s", text, gai_strerror(problem));
    address->size = found->ai_addrlen;
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);

    char number[NI_MAXHOST] = "";
    spell(address, number, sizeof number);
    address->is_loopback = host_is_loopback(number);
    bool means_all = text_equal(number, "0.0.0.0") || text_equal(number, "::");
    const char *shown = means_all ? "localhost" : host;
    snprintf(address->host, sizeof address->host, strchr(shown, ':') ? "[%s]" : "%s", shown);
    return true;
}

bool address_listen(struct address *address, int *listener, struct error *error)
{
    struct sockaddr *name = (struct sockaddr *)&address->socket;
    *listener = socket(name->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*listener < 0 ||
        setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(*listener, name, address->size) < 0 || listen(*listener, SOMAXCONN) < 0 ||
        getsockname(*listener, name, &address->size) < 0) {
        error_set_errno(error, "cannot listen on %s:%u", address->host, address->port);
        return fail_hint(error, "--listen names another port");
    }
    char number[NI_MAXHOST];
    spell(address, number, sizeof number);
    return true;
}

static bool is_authority(const char *text)
{
    return *text && text[strspn(text, HOST_LETTERS)] == '\0';
}

bool address_name(const struct address *address, bool tls, const char *url, const char *domain,
                  struct server *server, struct error *error)
{
    server->url = url ? text_copy_span(url, strlen(url) - text_ends_with(url, "/"))
                      : text_format("http%s://%s:%u", tls ? "s" : "", address->host, address->port);
    const char *authority = text_after(server->url, "http://");
    authority = authority ? authority : text_after(server->url, "https://");
    if (!authority || !is_authority(authority))
        return fail_as(error, ERROR_USAGE, "--url is http://HOST[:PORT] or https://HOST[:PORT]");
    if (domain && !is_authority(domain))
        return fail_as(error, ERROR_USAGE, "--domain is HOST[:PORT]");

    /* No name can stand before an address, but any can before localhost. */
    auto_free char *host = host_without_port(authority);
    const char *port = authority + strlen(host) + (authority[0] == '[' ? 2 : 0);
    server->domain = domain ? text_copy(domain)
                     : host_is_loopback(host) && port <= strchr(authority, '\0')
                         ? text_format("localhost%s", port)
                         : text_copy(authority);
    return true;
}
