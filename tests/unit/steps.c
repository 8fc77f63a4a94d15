/* The parts of steps that need no sandbox: hiding secrets, and recording what a command changed. */
#include "tests/support/unit.h"

#include <string.h>
#include <sys/mman.h>

#include "builder/image/difference.h"
#include "builder/steps/recorder.h"
#include "builder/steps/secret_parts.h"
#include "builder/steps/step_log.h"
#include "common/base/memory.h"
#include "common/base/reader.h"
#include "common/base/text.h"

#define EPOCH 1000000
#define NOW 2000000
#define SOURCE "/m/a.py"
#define PYC "/m/__pycache__/a.cpython-311.pyc"

static void hides_a_secret_however_the_output_is_cut(void **state)
{
    (void)state;
    static const char output[] = "a first-line, and\r\nsecond-linefirst-line abc\nfirst";
    for (size_t piece = 1; piece < sizeof output; piece++) {
        auto_step_log struct step_log log = {0};
        step_log_hide(&log, "first-line\r\nsecond-line\nabc\n");
        for (size_t at = 0; at < strlen(output); at += piece)
            step_log_add(&log, output + at, smaller(piece, strlen(output) - at));
        assert_string_equal(step_log_finish(&log), "a ***, and\n****** abc\nfirst\n");
    }
}

static void hides_a_secret_at_the_end_of_an_overlong_line(void **state)
{
    (void)state;
    auto_step_log struct step_log log = {0};
    step_log_hide(&log, "SECRET-SECRET");
    for (size_t i = 0; i < 64 * KIB - 5; i++)
        step_log_add(&log, ".", 1);
    step_log_add(&log, "SECRET-SECRET", 13);
    assert_true(text_ends_with(step_log_finish(&log), "...***\n"));
}

static void finds_the_credentials_in_a_secret_and_nothing_common(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[default]\nregion = us-east-1\naws_secret_access_key = wJal/K7MD+bP\n", "wJal/K7MD+bP"},
        {"registry=https://r.example/\r\n//r.example/:_authToken=npm_a1b2c3\r\n", "npm_a1b2c3"},
        {"[global]\nindex-url = https://me:pa55-word@pypi.example/simple", "pa55-word"},
        {"machine example.com login builder password hunter2!", "hunter2!"},
        {"{\"type\": \"service_account\", \"id\": \"0123456789abcdef0123\"}",
         "0123456789abcdef0123"},
        {"# the token provided\nStrictHostKeyChecking no\nkey=/etc/ssl/key1.pem\nadmin\n", ""},
        {"-----BEGIN CERTIFICATE-----\nPUBLIC0123456789\n-----END CERTIFICATE-----\n"
         "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU\n"
         "/Private+0123==\n-----END OPENSSH PRIVATE KEY-----\n",
         "/Private+0123=="},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_buffer struct buffer secret = {0};
        auto_list struct list parts = {0};
        buffer_add_text(&secret, cases[i][0]);
        secret_parts(&secret, &parts);
        auto_free char *found = list_join(&parts, " ");
        assert_string_equal(found, cases[i][1]);
    }
}

static struct entry file_of(const char *path, const void *bytes, size_t size, int64_t mtime)
{
    return (struct entry){.path = path,
                          .mode = S_IFREG | 0644,
                          .mtime = mtime,
                          .size = size,
                          .data = {.place = DATA_IN_MEMORY, .bytes = bytes}};
}

static void source_time(void *context, const char *path, int64_t *mtime)
{
    assert_string_equal(path, SOURCE);
    *mtime = *(int64_t *)context;
}

/* Records a step that left a source, and unless `compiled_from` is 0 a .pyc file of that time. */
static void record_step(struct tree *tree, const char *text, int64_t mtime, uint32_t compiled_from)
{
    auto_error struct error error = {0};
    auto_close int layer = memfd_create("layer", 0);
    auto_recorder struct recorder recorder = {
        .below = tree, .time = EPOCH, .find_time = source_time, .context = &mtime};
    auto_buffer struct buffer pyc = {0};
    buffer_add(&pyc, "\xa7\r\r\n\0\0\0\0", 8);
    buffer_add_number(&pyc, compiled_from, 4);
    buffer_add_number(&pyc, strlen(text), 4);
    struct entry entries[] = {file_of(PYC, pyc.data, pyc.size, NOW),
                              file_of(SOURCE, text, strlen(text), mtime)};
    assert_true(recorder_begin(&recorder, layer, &error));
    for (size_t i = compiled_from == 0; i < COUNT_OF(entries); i++)
        assert_true(recorder_add(&recorder, &entries[i], &error));
    assert_true(recorder_finish(&recorder, &error) && tree_add_layer(tree, layer, &error));
}

/* Whether Python would use the .pyc file. */
static bool pyc_is_valid(struct tree *tree)
{
    auto_error struct error error = {0};
    auto_buffer struct buffer pyc = {0};
    struct entry source;
    assert_true(tree_find(tree, SOURCE, false, &source));
    if (!tree_read_file(tree, PYC, KIB, &pyc, &error))
        return false;
    struct reader header = reader_of(pyc.data + 8, 8);
    return reader_number(&header, 4) == (uint64_t)source.mtime &&
           reader_number(&header, 4) == source.size;
}

static void keeps_a_pyc_valid_exactly_if_it_was(void **state)
{
    (void)state;
    static const struct {
        int64_t source;
        uint32_t compiled_from;
        bool valid;
    } cases[] = {{NOW, NOW, true}, {5, 5, true}, {NOW + 1, NOW, false}, {NOW, EPOCH, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_tree struct tree *tree = tree_new();
        record_step(tree, "x = 1", cases[i].source, cases[i].compiled_from);
        assert_int_equal(pyc_is_valid(tree), cases[i].valid);
    }
}

static void removes_a_pyc_that_a_later_edit_of_equal_size_outdates(void **state)
{
    (void)state;
    auto_tree struct tree *tree = tree_new();
    record_step(tree, "x = 1", NOW, NOW);
    record_step(tree, "x = 1", NOW + 1, 0);
    assert_true(pyc_is_valid(tree));
    record_step(tree, "x = 2", NOW + 2, NOW + 2);
    assert_true(pyc_is_valid(tree));
    record_step(tree, "x = 3", NOW + 3, 0);
    assert_false(pyc_is_valid(tree));
}

static bool write_change(void *writer, enum change change, const struct entry *entry,
                         struct error *error)
{
    return change == CHANGE_ADD ? layer_add(writer, entry, error)
                                : layer_remove(writer, entry->path, error);
}

static bool describe(void *text, const struct entry *entry, struct error *error)
{
    buffer_add_format(text, "\n%s %o %u %s ", entry->path, entry->mode, entry->uid,
                      entry->target ? entry->target : "");
    return !S_ISREG(entry->mode) || entry_read(entry, KIB, text, error);
}

static void add_random_folder(struct layer_writer *writer, const char *path, int depth,
                              unsigned *seed)
{
    static const char *const names[] = {"a", "b", "c"};
    static const uint32_t types[] = {0, S_IFREG, S_IFLNK, S_IFDIR, S_IFDIR};
    for (size_t i = 0; depth > 0 && i < COUNT_OF(names); i++) {
        auto_error struct error error = {0};
        auto_free char *child = text_format("%s/%s", path, names[i]);
        const char *word = names[rand_r(seed) % COUNT_OF(names)];
        struct entry entry = file_of(child, word, 1, 0);
        entry.mode = types[rand_r(seed) % COUNT_OF(types)] | 0777;
        entry.uid = rand_r(seed) % 4 == 0;
        entry.size = S_ISREG(entry.mode);
        entry.target = S_ISLNK(entry.mode) ? word : NULL;
        assert_true(entry.mode == 0777 || layer_add(writer, &entry, &error));
        if (S_ISDIR(entry.mode))
            add_random_folder(writer, child, depth - 1, seed);
    }
}

static struct tree *random_tree(unsigned *seed)
{
    auto_error struct error error = {0};
    auto_close int layer = memfd_create("layer", 0);
    auto_layer_writer struct layer_writer *writer = NULL;
    assert_true(layer_begin(layer, &writer, &error));
    add_random_folder(writer, "", 3, seed);
    struct tree *tree = tree_new();
    assert_true(layer_finish(writer, &error) && tree_add_layer(tree, layer, &error));
    return tree;
}

static void a_difference_turns_one_tree_into_the_other(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        auto_error struct error error = {0};
        auto_tree struct tree *before = random_tree(&seed);
        auto_tree struct tree *after = random_tree(&seed);
        auto_close int layer = memfd_create("layer", 0);
        auto_layer_writer struct layer_writer *writer = NULL;
        auto_buffer struct buffer got = {0};
        auto_buffer struct buffer wanted = {0};
        assert_true(layer_begin(layer, &writer, &error) &&
                    trees_difference(before, after, write_change, writer, &error) &&
                    layer_finish(writer, &error) && tree_add_layer(before, layer, &error) &&
                    tree_walk(before, "/", describe, &got, &error) &&
                    tree_walk(after, "/", describe, &wanted, &error));
        assert_string_equal(buffer_text(&got), buffer_text(&wanted));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hides_a_secret_however_the_output_is_cut),
        cmocka_unit_test(hides_a_secret_at_the_end_of_an_overlong_line),
        cmocka_unit_test(finds_the_credentials_in_a_secret_and_nothing_common),
        cmocka_unit_test(keeps_a_pyc_valid_exactly_if_it_was),
        cmocka_unit_test(removes_a_pyc_that_a_later_edit_of_equal_size_outdates),
        cmocka_unit_test(a_difference_turns_one_tree_into_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
