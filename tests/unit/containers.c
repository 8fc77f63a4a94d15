#include "tests/support/unit.h"

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/list.h"
#include "common/base/reader.h"

static void assert_joined(const struct list *list, const char *expected)
{
    auto_free char *joined = list_join(list, "|");
    assert_string_equal(joined, expected);
}

static void a_list_is_an_argv_at_every_size(void **state)
{
    (void)state;
    auto_list struct list list = {0};
    for (size_t i = 0; i < 300; i++) {
        list_add_format(&list, "%zu", i);
        assert_null(list.items[list.count]);
    }
    assert_string_equal(list.items[299], "299");
}

static void lists_split_and_sort_by_bytes(void **state)
{
    (void)state;
    auto_list struct list list = {0};
    list_add_split(&list, ",b, \xc3\xa9,,B a,", ", ");
    list_sort(&list);
    assert_joined(&list, "B|a|b|\xc3\xa9");
    assert_true(list_contains(&list, "a"));
    assert_false(list_contains(&list, ""));
}

static void pairs_keep_their_places(void **state)
{
    (void)state;
    auto_list struct list pairs = {0};
    auto_list struct list overrides = {0};
    list_add_each(&pairs, "AB=1", "A=2", NULL);
    list_add_each(&overrides, "C=", "A=x=y", NULL);
    pairs_merge(&pairs, &overrides);
    pairs_set(&pairs, "AB", pairs_get(&pairs, "A"));
    assert_joined(&pairs, "AB=x=y|A=x=y|C=");
    assert_null(pairs_get(&pairs, "B"));
}

static void a_tail_keeps_the_end_within_its_limit(void **state)
{
    (void)state;
    auto_buffer struct buffer tail = {0};
    for (int i = 0; i < 1000; i++) {
        buffer_add_tail(&tail, "line\n", 5, 100);
        assert_in_range(tail.size, 5, 100);
    }
    buffer_add_tail(&tail, "last\n", 5, 100);
    assert_string_equal(buffer_last_lines(&tail, 2), "line\nlast\n");
    assert_ptr_equal(buffer_last_lines(&tail, 100), tail.data);
}

static void a_reader_reads_what_a_buffer_wrote_and_no_more(void **state)
{
    (void)state;
    auto_buffer struct buffer buffer = {0};
    buffer_add_number(&buffer, 0x010203, 3);
    buffer_add_number(&buffer, 0x0405, 2);
    buffer_add_text(&buffer, "x");
    struct reader reader = reader_of(buffer.data, buffer.size);
    assert_int_equal(reader_number(&reader, 3), 0x010203);
    assert_int_equal(reader_big_endian(&reader, 2), 0x0504);
    assert_false(reader.failed);
    assert_int_equal(reader_number(&reader, 2), 0);
    assert_null(reader_bytes(&reader, 0));
    assert_true(reader.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_an_argv_at_every_size),
        cmocka_unit_test(lists_split_and_sort_by_bytes),
        cmocka_unit_test(pairs_keep_their_places),
        cmocka_unit_test(a_tail_keeps_the_end_within_its_limit),
        cmocka_unit_test(a_reader_reads_what_a_buffer_wrote_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
