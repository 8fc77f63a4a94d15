/* Any bytes as text to show, as a size and as a duration. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/userinfo.h"
#include "common/files/json.h"
#include "common/files/text_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *safe = text_printable((const char *)data, size);
    auto_free char *again = text_printable(safe, strlen(safe));
    json_auto_t *checked = json_string(safe);
    json_auto_t *replaced = json_from_bytes((const char *)data, size);
    assert(checked && replaced && text_equal(safe, again) && !strpbrk(safe, "\x1b\r\a\b"));
    size_t whole = text_whole_characters((const char *)data, size);
    assert(whole <= size && size - whole <= 3);
    assert(text_whole_characters(safe, strlen(safe)) == strlen(safe));
    text_nearest(safe, (const char *const[]){"packages", "env", NULL});

    auto_error struct error error = {0};
    auto_buffer struct buffer text = {0};
    text_decode("input", data, size, &text, &error);
    assert(strlen(buffer_text(&text)) == text.size && !strchr(buffer_text(&text), '\r'));
    auto_free char *hidden = userinfo_hide(safe);
    size_t length = 0;
    for (const char *found = hidden; (found = userinfo_find(found, &length));)
        assert(strspn(found, "*") == length);

    uint64_t value = 0;
    if (parse_number(safe, 1, 1000, &value, &error))
        assert(value == strtoull(safe, NULL, 10));
    if (parse_size(safe, &value, &error)) {
        bool reads_back = parse_size(show_size(value / 2).text, &value, &error);
        assert(reads_back);
    }
    if (parse_duration(safe, &value, &error)) {
        bool reads_back = parse_duration(show_duration(value).text, &value, &error);
        assert(reads_back);
    }
    return 0;
}
