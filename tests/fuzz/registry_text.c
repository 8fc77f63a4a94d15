/* What a registry's headers and a user's config can hold. Nothing here makes a request. */
#include "bundle/registry/challenge.h"
#include "bundle/registry/credentials.h"
#include "bundle/registry/http.h"
#include "bundle/registry/image_name.h"
#include "common/base/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_free char *text = text_copy_span((const char *)data, size);

    auto_list struct list parameters = {0};
    challenge_find(text, "Bearer", &parameters);

    auto_reference struct reference name = {0};
    image_name_parse(text, &name, &error);

    auto_response struct http_response response = {.status = 429};
    auto_url struct url location = {0};
    if (!url_parse("https://registry.test/v2/", NULL, &response.url, &error))
        abort();
    url_parse(text, &response.url, &location, &error);
    buffer_add(&response.body, data, size);
    pairs_set(&response.headers, "retry-after", text);
    http_fail(&response, &error);

    json_auto_t *config = json_loads(text, 0, NULL);
    auto_credentials struct credentials credentials = {0};
    credentials_from_config(config, "registry.test", "team/tool", &credentials, &error);
    return 0;
}
