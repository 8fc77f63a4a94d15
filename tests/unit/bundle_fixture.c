/*
 * tests/fixtures/format-1 was saved by the first release, and every later one must open it. It has
 * a real ext4 disk, a made-up kernel and snapshot, and a signature. Never make it again.
 */
#include "tests/support/bundle_samples.h"

#include "bundle/archive/archive.h"

static void assert_file_is(int fd, const char *expected)
{
    struct digest digest = sample_digest(fd);
    assert_string_equal(digest_hex(&digest).text, expected);
    close(fd);
}

static void format_1_still_opens(void **state)
{
    auto_error struct error error = {0};
    auto_free char *folder = text_format("%s/tests/fixtures/format-1", getenv("srcdir") ?: ".");
    auto_free char *path = text_format("%s/bundle.tar", folder);
    auto_list struct list keys = {0};
    list_add_format(&keys, "%s/signer.pub", folder);
    auto_bundle struct bundle bundle = {0};
    auto_free char *name = NULL;
    assert_succeeds(archive_load(*state, path, &keys, &bundle, &name, &error), error);
    assert_string_equal(name, "sample:1");
    assert_int_equal(bundle.portable.settings.machine.memory, MACHINE_MEMORY_MIN);
    assert_int_equal(bundle.snapshot_count, 1);
    assert_string_equal(pairs_get(&bundle.snapshots[0].profile, "engine"), "sample");

    int fd = -1;
    assert_succeeds(content_open(*state, &bundle.portable.disk, &fd, &error), error);
    assert_file_is(fd, "0fa2e9b8e237f3786acdbed920d91b952b842fb35433631632a7a5502dde9abc");
    assert_succeeds(snapshot_open_memory(*state, &bundle, bundle.snapshots, &fd, &error), error);
    assert_file_is(fd, "4ab1a3b06d0660d4554a0c3dc53c777851e8d97c11ced902547bb8079e66fe2e");
}

int main(void)
{
    const struct CMUnitTest tests[] = {STORE_TEST(format_1_still_opens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
