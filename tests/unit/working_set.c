#include "tests/support/unit.h"

#include "bundle/format/working_set.h"

/* The runs that a reader gives, in pieces. */
static void assert_runs(const char *set, uint64_t memory_size, const char *expected)
{
    auto_buffer struct buffer seen = {0};
    struct working_set_reader reader = {.next = set, .memory_size = memory_size};
    for (uint64_t offset, size; working_set_next(&reader, &offset, &size);)
        buffer_add_format(&seen, "[%d %d]", (int)(offset / WORKING_SET_PIECE),
                          (int)(size / WORKING_SET_PIECE));
    assert_string_equal(buffer_text(&seen), expected);
}

static void later_needs_follow_earlier_ones(void **state)
{
    (void)state;
    auto_buffer struct buffer set = {0};
    working_set_add(&set, (bool[]){false, false, true, true, false, true}, 6);
    working_set_add(&set, (bool[]){false, false}, 2);
    working_set_add(&set, (bool[]){true, false}, 2);
    assert_string_equal(buffer_text(&set), "2+2 5+1 0+1");
    assert_runs(buffer_text(&set), 6 * WORKING_SET_PIECE, "[2 2][5 1][0 1]");
}

static void reading_ends_at_a_bad_run(void **state)
{
    (void)state;
    static const char *const bad[] = {"",     "3",    "3+",   "+3",   "3+0",
                                      "-1+2", " 3+1", "16+1", "15+2", "281474976710656+1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        auto_buffer struct buffer set = {0};
        assert_runs(bad[i], MIB, "");
        buffer_add_format(&set, "15+1 %s 1+1", bad[i]);
        assert_runs(buffer_text(&set), MIB, "[15 1]");
    }
}

static void a_set_is_bounded_in_bytes_and_runs(void **state)
{
    (void)state;
    assert_runs("0+10000 0+10000 0+1", 64 * GIB, "[0 10000][0 6384]");

    bool scattered[4 * WORKING_SET_RUNS_MAX];
    for (size_t i = 0; i < COUNT_OF(scattered); i++)
        scattered[i] = i % 2;
    auto_buffer struct buffer set = {0};
    working_set_add(&set, scattered, COUNT_OF(scattered));
    size_t size = set.size;
    working_set_add(&set, scattered, COUNT_OF(scattered));
    assert_int_equal(set.size, size);

    buffer_add_text(&set, " 0+1");
    struct working_set_reader reader = {.next = buffer_text(&set), .memory_size = GIB};
    for (uint64_t offset, length; working_set_next(&reader, &offset, &length);)
        continue;
    assert_string_equal(reader.next, " 0+1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_needs_follow_earlier_ones),
        cmocka_unit_test(reading_ends_at_a_bad_run),
        cmocka_unit_test(a_set_is_bounded_in_bytes_and_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
