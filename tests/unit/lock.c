#include "tests/support/unit.h"

#include "common/base/text.h"
#include "spec/lock.h"

#define A64 "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define WITH_PIN(pin)                                                                              \
    "{\"version\": 1, \"entries\": [{\"kind\": \"apt\", \"request\": [\"git\"], \"packages\": "    \
    "[" pin "]}]}"
#define GIT WITH_PIN("{\"name\": \"git\", \"version\": \"1:2\", \"sha256\": \"" A64 "\"}")

static struct lock *parse(const char *text, enum lock_mode mode)
{
    auto_error struct error error = {0};
    struct lock *lock = NULL;
    assert_succeeds(lock_parse("x.lock", text, strlen(text), mode, &lock, &error), error);
    return lock;
}

static bool claim(struct lock *lock, char *name, struct lock_entry **entry, struct error *error)
{
    return lock_claim(lock, "apt", &(struct list){(char *[]){name, NULL}, 1}, entry, error);
}

static void assert_changes(const struct lock *lock, const char *expected)
{
    json_auto_t *changes = lock_changes(lock);
    auto_list struct list lines = {0};
    for (size_t i = 0; i < json_array_size(changes); i++)
        list_add_owned(&lines, lock_change_show(json_array_get(changes, i)));
    auto_free char *joined = list_join(&lines, "\n");
    assert_string_equal(joined, expected);
}

static void each_template_of_a_folder_has_its_own_lock(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"a b/hardtack.yaml", "a b/hardtack.lock"},      {"hardtack.yml", "hardtack.lock"},
        {"/x.yaml/Dockerfile", "/x.yaml/hardtack.lock"}, {"d/gpu.yaml", "d/gpu.hardtack.lock"},
        {"hardtack2.yaml", "hardtack2.hardtack.lock"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        auto_free char *path = lock_path_of(cases[i][0]);
        assert_string_equal(path, cases[i][1]);
    }
    assert_true(lock_is_name("gpu.hardtack.lock"));
    assert_false(lock_is_name("poetry.lock"));
}

static void the_text_reads_back_as_the_same_entry(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_lock struct lock *first = parse("\xef\xbb\xbf" GIT "\r\n", LOCK_EXTEND);
    struct lock_entry *written = NULL;
    assert_succeeds(claim(first, "git", &written, &error), error);
    written->details = json_pack("{s{s{s[s]} s[]}}", "layout", "a\"b", "os", "linux", "");
    auto_free char *text = lock_text(first);

    auto_lock struct lock *second = parse(text, LOCK_FROZEN);
    struct lock_entry *read = NULL;
    assert_succeeds(claim(second, "git", &read, &error), error);
    assert_memory_equal(lock_entry_digest(read).bytes, lock_entry_digest(written).bytes,
                        DIGEST_SIZE);
    assert_string_equal(read->pins[0].version, "1:2");
    assert_succeeds(lock_save(second, true, &error), error);
}

static void a_frozen_lock_refuses_every_kind_of_drift(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_lock struct lock *lock = parse(GIT, LOCK_FROZEN);
    struct lock_entry *entry = NULL;
    assert_fails_with(lock_save(lock, false, &error), error, "no longer asks for it");
    assert_fails_with(claim(lock, "vim", &entry, &error), error, "apt (vim): it has no such entry");
    assert_succeeds(claim(lock, "git", &entry, &error), error);
    assert_fails_with(lock_release(lock, entry, "the base moved", &error), error, "the base moved");
    assert_fails_with(claim(lock, "git", &entry, &error), error, "no such entry");
}

static void changes_name_what_came_went_and_moved(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_lock struct lock *lock = parse(GIT, LOCK_UPDATE);
    struct lock_entry *entry = NULL;
    assert_changes(lock, "- apt git 1:2");
    assert_succeeds(claim(lock, "git", &entry, &error), error);
    assert_false(entry->pinned);
    assert_succeeds(lock_entry_add(entry, &(struct pin){"zlib", "1"}, &error), error);
    assert_succeeds(lock_entry_add(entry, &(struct pin){"git", "1:3"}, &error), error);
    lock_entry_done(entry);
    assert_changes(lock, "~ apt git 1:2 -> 1:3\n+ apt zlib 1");
    entry->pins[0].version[2] = '2';
    assert_changes(lock, "~ apt git 1:2 (aaaaaaaaaaaa) -> 1:2 (000000000000)\n+ apt zlib 1");
}

static void an_image_is_pinned_once_for_all_stages(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_lock struct lock *lock = parse("{\"version\": 1, \"entries\": []}", LOCK_EXTEND);
    struct digest digest = digest_of("x", 1);
    struct digest found = {0};
    bool pinned = true;
    assert_succeeds(lock_find_image(lock, "host:5000/a:3.1", &found, &pinned, &error), error);
    assert_false(pinned);
    assert_succeeds(lock_pin_image(lock, "host:5000/a:3.1", &digest, &error), error);
    assert_succeeds(lock_find_image(lock, "host:5000/a:3.1", &found, &pinned, &error), error);
    assert_true(pinned && digest_equal(&found, &digest));
    assert_succeeds(lock_pin_image(lock, "my images/\xc3\xa9", &digest, &error), error);
    assert_changes(lock, "+ oci host:5000/a 3.1\n+ oci my_images/__ latest");
}

static void damaged_locks_are_refused_but_can_be_updated(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"<<<<<<< HEAD\n" GIT, "cannot use x.lock"},
        {"{\"version\": 2}", "version 2"},
        {WITH_PIN("{\"name\": \"a\", \"version\": \"1\", \"sha256\": \"12\"}"), "64 hexadecimal"},
        {WITH_PIN("{\"name\": \"-o\", \"version\": \"1\", \"sha256\": \"" A64 "\"}"), "\"-o\""},
        {WITH_PIN("{\"name\": \"a\", \"version\": \"1\\nb\", \"sha256\": \"" A64 "\"}"),
         "cannot be"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        auto_error struct error error = {0};
        auto_lock struct lock *lock = NULL;
        assert_fails_with(
            lock_parse("x.lock", cases[i][0], strlen(cases[i][0]), LOCK_EXTEND, &lock, &error),
            error, cases[i][1]);
        auto_lock struct lock *fresh = parse(cases[i][0], LOCK_UPDATE);
        assert_changes(fresh, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_template_of_a_folder_has_its_own_lock),
        cmocka_unit_test(the_text_reads_back_as_the_same_entry),
        cmocka_unit_test(a_frozen_lock_refuses_every_kind_of_drift),
        cmocka_unit_test(changes_name_what_came_went_and_moved),
        cmocka_unit_test(an_image_is_pinned_once_for_all_stages),
        cmocka_unit_test(damaged_locks_are_refused_but_can_be_updated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
