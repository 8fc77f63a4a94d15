/* One rule of an allow list. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/settings/network_rule.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *text = text_copy_span((const char *)data, size);
    auto_error struct error error = {0};
    struct network_rule rule;
    if (!network_rule_parse(text, &rule, &error))
        return 0;
    assert(rule.first_port <= rule.last_port && (rule.address & ~rule.mask) == 0);
    assert(strspn(rule.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == strlen(rule.name));
    assert((rule.kind == RULE_WILDCARD) == (rule.name[0] == '.'));
    assert(!strstr(rule.name, "..") && !text_ends_with(rule.name, "."));
    return 0;
}
