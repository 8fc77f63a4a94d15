#include "tests/support/unit.h"

#include <sys/stat.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/process/subprocess.h"

static char folder[] = "/tmp/hardtack-files-XXXXXX";

static int enter_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    return tree_remove(AT_FDCWD, folder, &error) ? 0 : -1;
}

static void replaces_a_file_and_leaves_nothing_else(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    assert_succeeds(folder_make(AT_FDCWD, "a/b c", 0700, &error), error);
    assert_succeeds(file_replace(AT_FDCWD, "a/b c/f", "old", 3, 0600, &error), error);
    assert_succeeds(file_replace(AT_FDCWD, "a/b c/f", "newer", 5, 0600, &error), error);
    assert_fails_with(file_replace(AT_FDCWD, "a/b c", "", 0, 0600, &error), error, "a/b c");
    auto_list struct list names = {0};
    assert_succeeds(folder_list(AT_FDCWD, "a", &names, &error), error);
    assert_int_equal(names.count, 1);

    auto_buffer struct buffer contents = {0};
    assert_succeeds(file_read(AT_FDCWD, "a/b c/f", 5, &contents, &error), error);
    assert_string_equal(contents.data, "newer");
    assert_fails_with(file_read(AT_FDCWD, "a/b c/f", 4, &contents, &error), error, "limit of 4");
    assert_false(file_read(AT_FDCWD, "absent", 4, &contents, &error));
    assert_int_equal(error.code, ENOENT);
}

static void removal_follows_no_link_and_opens_closed_folders(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    assert_succeeds(folder_make(AT_FDCWD, "kept/inner", 0700, &error), error);
    assert_succeeds(folder_make(AT_FDCWD, "gone/closed/inner", 0700, &error), error);
    assert_int_equal(symlink("../kept", "gone/link"), 0);
    assert_int_equal(chmod("gone/closed", 0), 0);
    assert_succeeds(tree_remove(AT_FDCWD, "gone", &error), error);
    assert_succeeds(tree_remove(AT_FDCWD, "gone", &error), error);
    assert_int_equal(access("gone", F_OK), -1);
    assert_int_equal(access("kept/inner", F_OK), 0);
}

static void copies_keep_holes(void **state)
{
    (void)state;
    auto_close int from = open("from", O_RDWR | O_CREAT, 0600);
    auto_close int to = open("to", O_RDWR | O_CREAT, 0600);
    assert_true(write_all_at(from, "X", 1, 4 * GIB));
    assert_int_equal(ftruncate(from, 5 * GIB), 0);
    assert_true(copy_sparse(from, to));

    struct stat status;
    assert_int_equal(fstat(to, &status), 0);
    assert_int_equal(status.st_size, 5 * GIB);
    assert_in_range(status.st_blocks * 512, 0, 4 * MIB);
    char bytes[2];
    assert_true(read_exactly_at(to, bytes, 2, 4 * GIB - 1));
    assert_memory_equal(bytes, "\0X", 2);
    assert_false(read_exactly_at(to, bytes, 2, 5 * GIB - 1));
    assert_int_equal(errno, ENODATA);
}

static void splits_paths(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"a", "."},  {"a/b", "a"}, {"a//b/", "a"},
                                           {"/a", "/"}, {"/", "/"},   {"", "."}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_free char *parent = path_parent(cases[i][0]);
        assert_string_equal(parent, cases[i][1]);
    }
    assert_string_equal(path_name("/a/b"), "b");
}

static void a_write_to_the_memory_of_a_dead_process_fails(void **state)
{
    (void)state;
    pid_t child = fork();
    while (child == 0)
        pause();
    auto_free char *path = text_format("/proc/%d/mem", child);
    auto_close int memory = open(path, O_WRONLY | O_CLOEXEC);
    bool reached = write_all_at(memory, "x", 1, (uintptr_t)folder);
    child_kill(&child);
    assert_true(reached);
    assert_false(write_all_at(memory, "x", 1, (uintptr_t)folder));
    assert_int_equal(errno, EIO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replaces_a_file_and_leaves_nothing_else),
        cmocka_unit_test(removal_follows_no_link_and_opens_closed_folders),
        cmocka_unit_test(copies_keep_holes),
        cmocka_unit_test(splits_paths),
        cmocka_unit_test(a_write_to_the_memory_of_a_dead_process_fails),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
