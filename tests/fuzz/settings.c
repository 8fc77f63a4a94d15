/* A bundle's settings. What is accepted must survive being written and read again. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/settings/settings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    json_auto_t *json = NULL;
    auto_settings struct settings first = {0};
    if (!json_parse(data, size, "input", &json, &error) ||
        !settings_from_json(json, &first, &error))
        return 0;
    json_auto_t *written = settings_to_json(&first);
    auto_settings struct settings second = {0};
    bool accepted = settings_from_json(written, &second, &error);
    json_auto_t *rewritten = settings_to_json(&second);
    assert(accepted && json_equal(written, rewritten));
    return 0;
}
