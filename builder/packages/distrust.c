#include "builder/packages/distrust.h"

#include <string.h>

#include "bundle/registry/download.h"
#include "common/memory.h"

void certificates_extract(const char *text, struct buffer *certificates)
{
    static const char last_line[] = "-----END CERTIFICATE-----";
    for (const char *start; (start = strstr(text, "-----BEGIN CERTIFICATE-----"));) {
        const char *end = strstr(start, last_line);
        if (!end)
            return;
        text = end + strlen(last_line);
        buffer_add(certificates, start, (size_t)(text - start));
        buffer_add_text(certificates, "\n");
    }
}

static bool speaks_of_distrust(const char *text)
{
    static const char *const signs[] = {
        "CERTIFICATE_VERIFY_FAILED",       /* Python */
        "SSL certificate problem",         /* curl and git */
        "certificate issuer is unknown",   /* apt */
        "certificate verify failed",       /* apk */
        "SELF_SIGNED_CERT",                /* Node */
        "UNABLE_TO_GET_ISSUER_CERT",       /* Node */
        "UNABLE_TO_VERIFY_LEAF_SIGNATURE", /* Node */
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(text, signs[i]))
            return true;
    return false;
}

void distrust_explain(const struct host_network *network, struct error *error)
{
    if (!speaks_of_distrust(error->message))
        return;
    /* Only the host's own settings are asked: an address in a step's output could be anything. */
    for (size_t i = 0; i < network->secure_urls.count; i++) {
        struct download download = {.url = network->secure_urls.items[i], .limit = 1};
        auto_buffer struct buffer ignored = {0};
        auto_error struct error answer = {0};
        if (!download_to_buffer(&download, &ignored, &answer) &&
            strstr(answer.message, "issued by"))
            error_add_detail(error, "the mirror", answer.message);
    }
    error_set_hint(error, "to trust a private certificate authority, name its PEM file in "
                          "HARDTACK_CA_FILE");
}
