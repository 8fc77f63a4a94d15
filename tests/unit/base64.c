#include "tests/support/unit.h"

#include "common/base/base64.h"
#include "common/base/cleanup.h"

static void assert_decodes(const char *text, const char *expected)
{
    auto_buffer struct buffer bytes = {0};
    auto_error struct error error = {0};
    assert_succeeds(base64_decode(text, &bytes, &error), error);
    assert_int_equal(bytes.size, strlen(expected));
    assert_string_equal(buffer_text(&bytes), expected);
}

static void each_length_goes_there_and_back(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"", ""}, {"h", "aA=="}, {"ha", "aGE="}, {"har", "aGFy"}, {"\xfb\xff\xbf!", "+/+/IQ=="}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        auto_free char *text = base64_encode(pairs[i][0], strlen(pairs[i][0]));
        assert_string_equal(text, pairs[i][1]);
        assert_decodes(text, pairs[i][0]);
    }
    assert_decodes("-_-_IQ", "\xfb\xff\xbf!");
    assert_decodes("aGE", "ha");
}

static void other_text_is_refused(void **state)
{
    (void)state;
    static const char *const bad[] = {"a", "aA=", "aA===", "aA==aA==", "aG Fy", "aGFy\n", "="};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        auto_buffer struct buffer bytes = {0};
        auto_error struct error error = {0};
        assert_fails_with(base64_decode(bad[i], &bytes, &error), error, "not base64");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_length_goes_there_and_back),
        cmocka_unit_test(other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
