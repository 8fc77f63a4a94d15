#include "network/proxy/grant.h"

#include <string.h>

#include "common/base/base64.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "network/secrets/secrets.h"

#define BASIC "Basic "

#define BLANKS " \t"

/* A server drops the blanks around a value, and the quotes around a parameter's. */
static void hide_trimmed(struct grant *grant, const char *text, const char *edges)
{
    text += strspn(text, edges);
    size_t length = strlen(text);
    while (length > 0 && strchr(edges, text[length - 1]))
        length--;
    auto_free char *trimmed = text_copy_span(text, length);
    mask_add(&grant->mask, trimmed);
}

/* Takes [SCHEME] TOKEN, or SCHEME NAME=VALUE, ... */
static void hide_credentials(struct grant *grant, const char *value)
{
    auto_list struct list words = {0};
    /* A token may have commas of its own. */
    mask_add(&grant->mask, strrchr(value, ' ') ? strrchr(value, ' ') + 1 : value);
    list_add_split(&words, value, BLANKS ",");
    for (size_t i = words.count > 1; i < words.count; i++) {
        const char *equals = strchr(words.items[i], '=');
        mask_add(&grant->mask, words.items[i]);
        if (equals)
            hide_trimmed(grant, equals + 1, "\"");
    }
}

static void take_variables(struct grant *grant, const char *name, uint16_t port)
{
    size_t index = 0;
    json_t *variable = NULL;
    json_array_foreach(json_object_get(grant->secrets, "variables"), index, variable) {
        auto_list struct list hosts = {0};
        auto_error struct error ignored = {0};
        const char *placeholder = NULL;
        const char *value = NULL;
        if (json_unpack(variable, "{ss ss}", "placeholder", &placeholder, "value", &value) < 0 ||
            !json_to_list(json_object_get(variable, "hosts"), "hosts", &hosts, &ignored) ||
            !hosts_cover(&hosts, name, port))
            continue;
        list_add(&grant->placeholders, placeholder);
        list_add(&grant->values, value);
        hide_trimmed(grant, value, BLANKS);
    }
}

static json_t *closest_headers(json_t *secrets, const char *name, uint16_t port)
{
    json_t *closest = NULL;
    size_t best = 0;
    const char *host = NULL;
    json_t *headers = NULL;
    json_object_foreach(json_object_get(secrets, "headers"), host, headers) {
        /* A port only breaks a tie. */
        size_t length = strcspn(host, ":");
        size_t closeness = (*host == '*' ? 2 * length : SIZE_MAX - 1) + (host[length] == ':');
        if (closeness > best && hosts_cover(&(struct list){(char **)&host, 1}, name, port)) {
            best = closeness;
            closest = headers;
        }
    }
    return closest;
}

/* Such headers also hold ordinary words, which replies must keep. */
static void take_headers(struct grant *grant, const char *name, uint16_t port)
{
    json_t *headers = closest_headers(grant->secrets, name, port);
    const char *key = NULL;
    json_t *json = NULL;
    json_object_foreach(headers, key, json) {
        const char *value = json_string_value(json) ?: "";
        list_add_format(&grant->headers, "%s=%s", key, value);
        if (strcasestr(key, "api-key"))
            hide_trimmed(grant, value, BLANKS);
        if (strcasecmp(key, "Authorization") == 0 ||
            (strcasestr(key, "api-key") && strchr(value, ' ')))
            hide_credentials(grant, value);
    }
}

void grant_renew(struct grant *grant, json_t *secrets, const char *name, uint16_t port)
{
    if (grant->secrets == secrets)
        return;
    grant_clear(grant);
    grant->secrets = json_incref(secrets);
    take_variables(grant, name, port);
    take_headers(grant, name, port);
}

static char *fill(const struct grant *grant, const char *text)
{
    char *filled = text_copy(text);
    for (size_t i = 0; i < grant->values.count; i++) {
        auto_free char *before = filled;
        filled = text_replace(before, grant->placeholders.items[i], grant->values.items[i]);
    }
    return filled;
}

char *grant_fill(const struct grant *grant, const char *header)
{
    const char *value = strchr(header, '=') + 1;
    auto_buffer struct buffer credentials = {0};
    auto_error struct error ignored = {0};
    if (strncasecmp(value, BASIC, strlen(BASIC)) == 0) {
        const char *encoded = value + strlen(BASIC) + strspn(value + strlen(BASIC), " ");
        bool is_text = base64_decode(encoded, &credentials, &ignored) &&
                       strlen(buffer_text(&credentials)) == credentials.size;
        auto_free char *filled = fill(grant, buffer_text(&credentials));
        if (is_text && !text_equal(filled, buffer_text(&credentials))) {
            auto_free char *again = base64_encode(filled, strlen(filled));
            return text_format("%.*s%s", (int)(encoded - header), header, again);
        }
    }
    auto_free char *filled = fill(grant, value);
    return text_format("%.*s%s", (int)(value - header), header, filled);
}

void grant_clear(struct grant *grant)
{
    json_decref(take_pointer(grant->secrets));
    list_clear(&grant->placeholders);
    list_clear(&grant->values);
    list_clear(&grant->headers);
    mask_clear(&grant->mask);
}
