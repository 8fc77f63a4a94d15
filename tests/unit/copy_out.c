/* What a guest that has been taken over can do to a copy out of it, with a mock supervisor. */
#include "tests/support/unit.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>

#include "agent/protocol/tree.h"
#include "agent/protocol/walk.h"
#include "common/base/text.h"
#include "common/files/descriptors.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "runtime-min/copy.h"

static char folder[PATH_MAX];
static struct queue tree;
static struct error error;

static void record(enum tree_record type, const void *data, size_t size)
{
    queue_add_frame(&tree, 0, (enum frame_type)type, data, size);
}

static void entry(const char *name, mode_t mode, const char *target, uint64_t link)
{
    auto_buffer struct buffer fields = {0};
    fields_add_text(&fields, FIELD_NAME, name);
    fields_add_number(&fields, FIELD_MODE, mode);
    fields_add_text(&fields, FIELD_TARGET, target);
    fields_add_number(&fields, FIELD_LINK, link);
    record(TREE_ENTRY, fields.data, fields.size);
}

static void enter(const char *name)
{
    entry(name, S_IFDIR | 0755, NULL, 0);
}

static void leave(void)
{
    record(TREE_CLOSE, NULL, 0);
}

static void file(const char *name, mode_t mode, uint64_t link)
{
    entry(name, S_IFREG | mode, NULL, link);
    record(TREE_BYTES, "guest", 5);
    leave();
}

static void *supervise(void *door)
{
    poll(&(struct pollfd){*(int *)door, POLLIN}, 1, -1);
    auto_close int client = receive_descriptor(*(int *)door);
    CLEANUP(queue_clear) struct queue reply = {0};
    /* Records are cut at odd places. */
    for (size_t size; (size = smaller(queue_size(&tree), 1001)) > 0; queue_drop(&tree, size))
        queue_add_frame(&reply, 0, FRAME_DATA, queue_front(&tree), size);
    queue_add_frame(&reply, 0, FRAME_RESULT, NULL, 0);
    char request[4096];
    if (read(client, request, sizeof request) > 0)
        send(client, queue_front(&reply), queue_size(&reply), MSG_NOSIGNAL);
    return NULL;
}

static bool holds(const char *path, const char *text)
{
    auto_buffer struct buffer contents = {0};
    auto_error struct error ignored = {0};
    return file_read(AT_FDCWD, path, KIB, &contents, &ignored) &&
           text_equal(buffer_text(&contents), text);
}

static void assert_names(const char *path, const char *expected)
{
    auto_list struct list names = {0};
    auto_error struct error failure = {0};
    assert_succeeds(folder_list(AT_FDCWD, path, &names, &failure), failure);
    auto_free char *joined = list_join(&names, " ");
    assert_string_equal(joined, expected);
}

static struct stat status_of(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status;
}

/* Sends the tree that was built up, and checks that all outside "to" is as it was. */
static bool copy(const char *source, const char *destination)
{
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    auto_close int door = -1;
    pthread_t thread;
    assert_true(socket_pair(&sandbox.door, &door));
    assert_int_equal(pthread_create(&thread, NULL, supervise, &door), 0);
    bool copied = copy_out(&(struct remote_file){&sandbox, source}, destination, &error);
    pthread_join(thread, NULL);
    queue_clear(&tree);

    assert_names(".", "outside to");
    assert_names("outside", "canary");
    assert_true(holds("outside/canary", "host"));
    assert_int_equal(status_of("outside").st_mode, S_IFDIR | 0700);
    assert_int_equal(status_of("outside/canary").st_mode, S_IFREG | 0600);
    assert_int_equal(status_of("outside/canary").st_nlink, 1);
    return copied;
}

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "%s/copy_out.XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    return !(mkdtemp(folder) && chdir(folder) == 0 && mkdir("to", 0700) == 0 &&
             mkdir("outside", 0700) == 0 &&
             file_replace(AT_FDCWD, "outside/canary", "host", 4, 0600, &error));
}

static int tear_down(void **state)
{
    (void)state;
    error_clear(&error);
    return !(chdir("/") == 0 && tree_remove(AT_FDCWD, folder, &error));
}

static void a_name_is_one_name(void **state)
{
    (void)state;
    auto_free char *absolute = text_format("%s/outside/canary", folder);
    const char *names[] = {"../outside/canary", absolute, "..", ".", "", "a/b", NULL};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        enter(NULL);
        entry(names[i / 2], (i % 2 ? S_IFDIR : S_IFREG) | 0777, NULL, 0);
        leave();
        leave();
        assert_fails_with(copy("/x/.", "to"), error, "not one name");
    }
    assert_names("to", "");
}

static void the_user_names_the_top(void **state)
{
    (void)state;
    file("../outside/canary", 0644, 0);
    assert_succeeds(copy("/asked", "to"), error);
    assert_names("to", "asked");

    file(NULL, 0644, 0);
    file("second", 0644, 0);
    assert_fails_with(copy("/asked", "to"), error, "in no folder");
    enter(NULL);
    leave();
    leave();
    assert_fails_with(copy("/x/.", "to"), error, "out of place");
    assert_names("to", "asked");
}

static void nothing_goes_through_a_link(void **state)
{
    (void)state;
    enter(NULL);
    entry("way", S_IFLNK, "../outside", 0);
    enter("way");
    file("canary", 0644, 0);
    assert_fails_with(copy("/x/.", "to"), error, "symbolic link");

    enter(NULL);
    entry("file", S_IFLNK, "../outside/canary", 0);
    file("file", 0777, 0);
    leave();
    assert_succeeds(copy("/x/.", "to"), error);
    assert_true(S_ISREG(status_of("to/file").st_mode));
}

static void nor_through_one_that_an_earlier_copy_left(void **state)
{
    (void)state;
    entry(NULL, S_IFLNK, "../outside/canary", 0);
    assert_succeeds(copy("/x", "to/x"), error);
    file(NULL, 0644, 0);
    assert_fails_with(copy("/x", "to/x"), error, "symbolic link");

    entry(NULL, S_IFLNK, "../outside", 0);
    assert_succeeds(copy("/x", "to/x"), error);
    enter(NULL);
    file("canary", 0644, 0);
    assert_fails_with(copy("/x/.", "to/x"), error, "symbolic link");
    file(NULL, 0644, 0);
    assert_fails_with(copy("/canary", "to/x"), error, "symbolic link");
}

static void hard_links_stay_inside(void **state)
{
    (void)state;
    enter(NULL);
    file("first", 0644, 1);
    entry("first", S_IFLNK, "../outside/canary", 0);
    entry("second", S_IFREG | 0777, NULL, 1);
    enter("folder");
    file("canary", 0644, 2);
    leave();
    entry("folder", S_IFLNK, "../outside", 0);
    entry("third", S_IFREG, NULL, 2);
    assert_fails_with(copy("/x/.", "to"), error, "Is a directory");

    enter(NULL);
    entry("unknown", S_IFREG, NULL, 7);
    assert_fails_with(copy("/x/.", "to"), error, "leads to no file");
}

static void no_set_id_bits_and_no_devices(void **state)
{
    (void)state;
    entry(NULL, S_IFDIR | 0777, NULL, 0);
    file("program", 06755, 0);
    entry("disk", S_IFBLK | 0666, NULL, 0);
    entry("terminal", S_IFCHR | 0666, NULL, 0);
    entry("pipe", S_IFIFO | 0666, NULL, 0);
    entry("shared", S_IFDIR | 02775, NULL, 0);
    leave();
    leave();
    assert_succeeds(copy("/x/.", "to"), error);
    assert_names("to", "program shared");
    assert_int_equal(status_of("to").st_mode, S_IFDIR | 0700);
    assert_int_equal(status_of("to/program").st_mode, S_IFREG | 0755);
    assert_int_equal(status_of("to/shared").st_mode, S_IFDIR | 0775);
}

static void depth_and_sizes_are_bounded(void **state)
{
    (void)state;
    for (int i = 0; i <= WALK_DEPTH_MAX; i++)
        enter("d");
    assert_fails_with(copy("/d", "to"), error, "nested too deeply");

    entry(NULL, S_IFREG, NULL, 0);
    record(TREE_HOLE, "\xff\xff\xff\xff\xff\xff\xff\xff", 8);
    assert_fails_with(copy("/hole", "to"), error, "belong to no file");
    queue_add(&tree, "\0\0\0\0\2\xff\xff\xff", FRAME_HEADER_SIZE);
    assert_fails_with(copy("/large", "to"), error, "too large");
    assert_names("to", "d");
}

static void a_copy_that_is_cut_short_loses_nothing(void **state)
{
    (void)state;
    assert_succeeds(file_replace(AT_FDCWD, "to/old", "host", 4, 0600, &error), error);
    const char *const sources[] = {"/old", "/new"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        entry(NULL, S_IFREG | 0644, NULL, 0);
        record(TREE_BYTES, "half", 4);
        assert_fails_with(copy(sources[i], "to"), error, "end too soon");
    }
    assert_fails_with(copy("/nothing", "to"), error, "end too soon");
    assert_names("to", "old");
    assert_true(holds("to/old", "host"));
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(a_name_is_one_name),
        IN_A_FOLDER(the_user_names_the_top),
        IN_A_FOLDER(nothing_goes_through_a_link),
        IN_A_FOLDER(nor_through_one_that_an_earlier_copy_left),
        IN_A_FOLDER(hard_links_stay_inside),
        IN_A_FOLDER(no_set_id_bits_and_no_devices),
        IN_A_FOLDER(depth_and_sizes_are_bounded),
        IN_A_FOLDER(a_copy_that_is_cut_short_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
