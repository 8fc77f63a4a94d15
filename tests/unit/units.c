#include "tests/support/unit.h"

#include "common/base/memory.h"
#include "common/base/units.h"

struct quantity {
    const char *text;
    uint64_t value;
};

static void reads_numbers_within_bounds(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    uint64_t value = 0;
    assert_succeeds(parse_number("010", 1, 10, &value, &error), error);
    assert_int_equal(value, 10);
    static const char *const bad[] = {"",   "0",  "11",  "-1",
                                      "+1", " 1", "0x1", "18446744073709551617"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails_with(parse_number(bad[i], 1, 10, &value, &error), error, "from 1 to 10");
}

static void reads_sizes(void **state)
{
    (void)state;
    static const struct quantity good[] = {{"4096", 4096},
                                           {"512M", 512 * MIB},
                                           {"1.5g", 1536 * MIB},
                                           {"2 GiB", 2 * GIB},
                                           {"1T", 1024 * GIB}};
    static const char *const bad[] = {"", "M", "1,5G", "-1G", "1.G", "1G1M", "5X", "99999999T"};
    auto_error struct error error = {0};
    uint64_t value = 0;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_succeeds(parse_size(good[i].text, &value, &error), error);
        assert_int_equal(value, good[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails_with(parse_size(bad[i], &value, &error), error, "is not a size");
}

static void reads_durations(void **state)
{
    (void)state;
    static const struct quantity good[] = {{"30", 30000},      {"250ms", 250},    {"1.5s", 1500},
                                           {"1h30m", 5400000}, {"7d", 604800000}, {"0.0001s", 1}};
    static const char *const bad[] = {"", "s", "1w", "-5s", "1..5s", "9999999999999999999d"};
    auto_error struct error error = {0};
    uint64_t value = 0;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_succeeds(parse_duration(good[i].text, &value, &error), error);
        assert_int_equal(value, good[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails_with(parse_duration(bad[i], &value, &error), error, "is not a duration");
}

static void shows_quantities(void **state)
{
    (void)state;
    const struct shown shown[] = {
        show_size(1023),      show_size(1536),      show_size(3 * GIB),     show_duration(999),
        show_duration(59999), show_duration(61000), show_duration(5400000), show_time(86400000)};
    static const char *const expected[] = {"1023 B", "1.5 KiB", "3.0 GiB", "999ms",
                                           "59.9s",  "1m1s",    "1h30m",   "1970-01-02T00:00:00Z"};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(shown[i].text, expected[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_numbers_within_bounds),
        cmocka_unit_test(reads_sizes),
        cmocka_unit_test(reads_durations),
        cmocka_unit_test(shows_quantities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
