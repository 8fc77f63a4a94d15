/* Archives that other programs wrote, and ours as other programs read them. */
#include "tests/support/unit.h"

#include <locale.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "tests/support/images.h"

#define SAMPLE "seq 30000 >numbers; echo hi >small; tar --owner=0 --group=0 -cf - numbers small"

/* A file with what a script prints. */
static int output_of(const char *script)
{
    int fd = new_file();
    auto_free char *redirected = text_format("{ %s; } >\"$1\"", script);
    free(shell_on(fd, redirected));
    return fd;
}

static bool try_import(int archive, struct digest *digest, struct error *error)
{
    auto_close int layer = new_file();
    return layer_import(archive, layer, digest, error);
}

static void assert_import_refused(const char *script, const char *message)
{
    auto_error struct error error = {0};
    auto_close int archive = output_of(script);
    assert_fails_with(try_import(archive, NULL, &error), error, message);
}

static void every_compression_is_undone_and_checked(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_close int plain = output_of(SAMPLE);
    struct digest expected;
    assert_succeeds(digest_of_fd(plain, &expected, &error), error);
    assert_true(layer_is_plain(plain));

    const char *const programs[] = {"gzip", "zstd", "xz -0", "bzip2", "lz4"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        /* In two members, as parallel compressors write it. */
        auto_free char *script =
            text_format("p=/proc/%d/fd/%d; head -c 9000 $p | %s; tail -c +9001 $p | %s", getpid(),
                        plain, programs[i], programs[i]);
        auto_close int archive = output_of(script);
        struct digest digest;
        assert_false(layer_is_plain(archive));
        assert_succeeds(try_import(archive, &digest, &error), error);
        assert_true(digest_equal(&digest, &expected));

        uint64_t size = 0;
        char byte = 0;
        assert_true(size_of_fd(archive, &size) && read_exactly_at(archive, &byte, 1, size / 2));
        assert_true(write_all_at(archive, &(char){(char)(byte ^ 1)}, 1, size / 2));
        assert_fails_with(try_import(archive, NULL, &error), error, "damaged");
        assert_true(write_all_at(archive, &byte, 1, size / 2));
        assert_int_equal(ftruncate(archive, (off_t)(size / 4 * 3)), 0);
        assert_fails_with(try_import(archive, &digest, &error), error, "truncated");
    }
}

static void a_pipe_is_imported(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_close int plain = layer_of("f=piped");
    char bytes[2048];
    int ends[2];
    assert_true(read_exactly_at(plain, bytes, sizeof bytes, 0));
    assert_true(pipe(ends) == 0 && write_all(ends[1], bytes, sizeof bytes));
    close(ends[1]);
    assert_succeeds(try_import(ends[0], NULL, &error), error);
    close(ends[0]);
}

static void an_archive_cut_anywhere_is_refused(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_free char *words = text_format("d/ d/%0120d=text l->d f=%0600d", 1, 2);
    auto_close int layer = layer_of(words);
    uint64_t size = 0;
    assert_true(size_of_fd(layer, &size));
    for (off_t cut = (off_t)size - 1024; cut >= 0; cut -= 64) {
        assert_int_equal(ftruncate(layer, cut), 0);
        assert_fails_with(try_import(layer, NULL, &error), error, "damaged");
    }
}

static void a_missing_end_mark_is_forgiven_only_in_oci_images(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_close int layer = layer_of("f=text");
    struct digest digest;
    const off_t sizes[] = {516, 515, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        auto_close int imported = new_file();
        assert_int_equal(ftruncate(layer, sizes[i]), 0);
        assert_fails_with(try_import(layer, &digest, &error), error, "damaged");
        if (sizes[i] == 515)
            assert_fails_with(layer_import_oci(layer, imported, &digest, &error), error,
                              "truncated in /f");
        else
            assert_succeeds(layer_import_oci(layer, imported, &digest, &error), error);
    }
}

static void what_is_no_archive_is_refused(void **state)
{
    (void)state;
    assert_import_refused("seq 1000", "not a tar archive");
    assert_import_refused("seq 1000 | gzip", "not a tar archive");
    assert_import_refused("touch a b; tar -cf t a b; head -c 600 t; printf X; tail -c +602 t",
                          "damaged in or after /a");
}

static void a_bomb_is_refused_and_takes_no_space(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_close int bomb =
        output_of("truncate -s 1T f; tar -cf - f | head -c 512 | zstd;"
                  "head -c 32M /dev/zero | zstd >z; yes z | head -9999 | xargs cat");
    auto_close int layer = new_file();
    assert_fails_with(layer_import(bomb, layer, NULL, &error), error, "decompression bomb");
    struct stat status;
    assert_int_equal(fstat(layer, &status), 0);
    assert_in_range(status.st_blocks * 512, 0, 4 * MIB);
}

static void a_huge_map_of_holes_is_refused(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    const struct data_range range = {4096, 16 * MIB};
    struct entry entry = {.path = "f", .mode = S_IFREG, .size = GIB};
    entry.data = (struct file_data){.place = DATA_LEFT_OUT, .ranges = &range, .range_count = 1};
    auto_close int layer = layer_of_entries(&entry, 1);

    auto_buffer struct buffer map = {0};
    buffer_add_text(&map, "900000000\n");
    while (map.size < 9 * MIB)
        buffer_add_text(&map, "0000000000000000000000000000000000000000\n");
    assert_true(write_all_at(layer, map.data, map.size, 3 * 512));
    assert_fails_with(try_import(layer, NULL, &error), error, "headers are too large");
}

static void names_keep_their_bytes_in_every_locale(void **state)
{
    (void)state;
    auto_close int layer = output_of(
        "touch \xc3\xa9 e\xcc\x81 \xe6\xbc\xa2 \xff; ln -s e\xcc\x81 l; ln e\xcc\x81 h\xcc\x81;"
        "LC_ALL=C.UTF-8 tar --format=pax -cf t \xc3\xa9 e\xcc\x81 \xe6\xbc\xa2 l h\xcc\x81;"
        "tar --format=gnu -cf u \xff; tar -Af t u; cat t");
    const char *const locales[] = {"C", "C.UTF-8"};
    struct digest digests[COUNT_OF(locales)];
    for (size_t i = 0; i < COUNT_OF(locales); i++) {
        assert_non_null(setlocale(LC_ALL, locales[i]));
        auto_tree struct tree *tree = tree_of_layer(dup(layer));
        auto_free char *words = words_of(tree);
        assert_string_equal(words, "e\xcc\x81= h\xcc\x81=>e\xcc\x81 l->e\xcc\x81 \xc3\xa9= "
                                   "\xe6\xbc\xa2= \xff=");
        auto_close int disk = checked_disk(tree, MIB);
        digests[i] = digest_of_data(disk);
    }
    setlocale(LC_ALL, "C");
    assert_true(digest_equal(&digests[0], &digests[1]));
}

static void sparse_files_of_every_format_stay_sparse(void **state)
{
    (void)state;
    const char *const writers[] = {"tar -S --format=gnu", "tar -S --format=pax",
                                   "tar -S --format=pax --sparse-version=0.0",
                                   "tar -S --format=pax --sparse-version=0.1", "bsdtar"};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        auto_free char *script =
            text_format("truncate -s 5G f; truncate -s 100G empty; printf X | dd of=f bs=1 seek=2G "
                        "conv=notrunc;"
                        "printf Y | dd of=f bs=1 seek=4G conv=notrunc; %s -cf - f empty",
                        writers[i]);
        auto_tree struct tree *tree = tree_of_layer(output_of(script));
        auto_close int disk = checked_disk(tree, MIB);
        assert_debugfs_says(disk, "stat f", "Size: 5368709120");
        assert_debugfs_says(disk, "stat f", "Blockcount: 16\n");
        assert_debugfs_says(disk, "block_dump -f f 524288", "0000 5800 0000");
        assert_debugfs_says(disk, "block_dump -f f 1048576", "0000 5900 0000");
        assert_debugfs_says(disk, "stat empty", "Size: 107374182400");
        assert_debugfs_says(disk, "stat empty", "Blockcount: 0\n");
    }
}

static void acls_in_text_become_xattrs(void **state)
{
    (void)state;
    auto_tree struct tree *tree = tree_of_layer(output_of(
        "touch f; chmod 660 f; tar --format=pax -cf - --pax-option=\"SCHILY.acl.access:=$("
        "printf 'user::rw-\\nuser:1234:rw-\\ngroup::r--\\nmask::rw-\\nother::---')\" f"));
    auto_close int disk = checked_disk(tree, MIB);
    assert_debugfs_says(disk, "stat f", "Mode: 0660");
    assert_debugfs_says(disk, "ea_get -r -x f system.posix_acl_access",
                        "01 00 00 00 01 00 06 00 02 00 06 00 d2 04 00 00 04 00 04 00 10 00 06 00");
}

static void other_programs_read_what_is_written(void **state)
{
    (void)state;
    auto_close int sparse = new_file();
    assert_true(write_all_at(sparse, "end", 3, 10 * GIB));
    auto_free char *name = text_format("/d/%0200d", 7);
    const struct entry entries[] = {
        {.path = name, .mode = S_IFREG | 04755, .uid = 3000000, .size = 2, .data.bytes = "hi"},
        {.path = "h", .hard_link = name},
        {.path = "s", .mode = S_IFREG | 0644, .size = 10 * GIB + 3, .data = {DATA_IN_FILE, sparse}},
        {.path = "socket", .mode = S_IFSOCK},
    };
    auto_close int layer = layer_of_entries(entries, COUNT_OF(entries));
    auto_free char *seen = shell_on(
        layer,
        "tar --numeric-owner -tvf \"$1\" | head -1 | cut -c1-20; for t in tar bsdtar; do "
        "$t --no-same-owner -xf \"$1\"; cat h; tail -c 3 s; stat -c ' %s' s; rm -r d h s; ls;"
        "done");
    assert_string_equal(seen, "-rwsr-xr-x 3000000/0\nhiend 10737418243\nhiend 10737418243\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_compression_is_undone_and_checked),
        cmocka_unit_test(a_pipe_is_imported),
        cmocka_unit_test(an_archive_cut_anywhere_is_refused),
        cmocka_unit_test(a_missing_end_mark_is_forgiven_only_in_oci_images),
        cmocka_unit_test(what_is_no_archive_is_refused),
        cmocka_unit_test(a_bomb_is_refused_and_takes_no_space),
        cmocka_unit_test(a_huge_map_of_holes_is_refused),
        cmocka_unit_test(names_keep_their_bytes_in_every_locale),
        cmocka_unit_test(sparse_files_of_every_format_stay_sparse),
        cmocka_unit_test(acls_in_text_become_xattrs),
        cmocka_unit_test(other_programs_read_what_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
