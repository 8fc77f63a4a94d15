#include "tests/support/unit.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tests/support/images.h"

static void assert_merges(const char *layers, const char *expected)
{
    auto_tree struct tree *tree = tree_of(layers);
    auto_free char *words = words_of(tree);
    assert_string_equal(words, expected);
    close(checked_disk(tree, MIB));
}

static void assert_refused(const char *layers, const char *message)
{
    auto_error struct error error = {0};
    auto_tree struct tree *tree = tree_new();
    assert_fails_with(try_merge(tree, layers, &error), error, message);
}

static void hard_links_keep_the_file_that_they_were_made_to(void **state)
{
    (void)state;
    assert_merges("a=old | b=>a z=>/./b", "a=old b=>a z=>a");
    assert_merges("a=x a=>a", "a=x");
    assert_merges("l->t h=>l", "h->t l=>h");

    auto_tree struct tree *tree = tree_of("a=old b=>a c=>a | a=new | -b");
    auto_close int disk = checked_disk(tree, MIB);
    assert_debugfs_says(disk, "cat a", "new");
    assert_debugfs_says(disk, "cat c", "old");
    assert_debugfs_says(disk, "stat a", "Links: 1 ");
    assert_debugfs_says(disk, "stat c", "Links: 1 ");
    assert_debugfs_says(disk, "stat b", "not found");
}

static void whiteouts_hide_only_lower_layers(void **state)
{
    (void)state;
    assert_merges("d/old=1 | -d | d/ d/new=2", "d/ d/new=2");
    assert_merges("e/old=1 | e/ e/new=2 !e", "e/ e/new=2");
    assert_merges("e/s/old=1 e/t/old=1 | e/s/new=2 !e", "e/ e/s/ e/s/new=2");
    assert_merges("d/old=1 | d/new=2 -d", "d/ d/new=2");
    assert_merges("f=1 | f=2 -f", "f=2");
    assert_merges("a=1 | b=2 !/", "b=2");
    assert_merges("a=1 | -missing -no/such !nowhere !a", "a=1");
    assert_merges("real/keep=1 ln->real | ln/ !ln", "ln/ real/ real/keep=1");
    assert_merges("real/keep=1 ln->real | !ln ln/", "ln/ real/ real/keep=1");
    assert_merges("real/keep=1 ln->real | -ln", "real/ real/keep=1");
    assert_merges("real/drop=1 ln->real | -ln/drop", "ln->real real/");
}

static void a_step_may_make_names_that_look_like_whiteouts(void **state)
{
    (void)state;
    assert_merges("a=1 | .wh.a=2 .wh.d/f=3", ".wh.a=2 .wh.d/ .wh.d/f=3 a=1");
    assert_merges(".wh.a=2 .wh.d/f=3 | -.wh.a -.wh.d/f", ".wh.d/");
}

static void parents_resolve_inside_the_image(void **state)
{
    (void)state;
    assert_merges("usr/lib/ lib->usr/lib lib64->/usr/lib logs/x=1 v->usr |"
                  "lib/a.so=a lib64/b.so=b logs->/var/log v/",
                  "lib->usr/lib lib64->/usr/lib logs->/var/log usr/ usr/lib/ usr/lib/a.so=a "
                  "usr/lib/b.so=b v/");
    assert_merges("up->../../../.. up/f=1 ../../g=2 /h=3", "f=1 g=2 h=3 up->../../../..");
    assert_merges("l->/new/place l/f=1", "l->/new/place new/ new/place/ new/place/f=1");
    assert_merges("f=1 | f/g=2", "f/ f/g=2");
    assert_merges("d/x=1 | d=2 | d/", "d/");
}

static void impossible_entries_are_refused(void **state)
{
    (void)state;
    assert_refused("h=>/etc/passwd", "/h: it is a hard link to /etc/passwd, which is missing");
    assert_refused("d/ h=>d", "which is a folder");
    assert_refused("a->b b->a a/f=1", "form a loop");
    assert_refused("f=1 f/g=2", "f is not a folder");
    assert_refused("/=1", "the root must be a folder");
    assert_refused("d/ -d/..", "names no file");
    assert_refused("l->", "target");

    auto_free char *long_name = text_format("%0256d=1", 0);
    assert_refused(long_name, "longer than 255 bytes");
    auto_buffer struct buffer deep = {0};
    for (int i = 0; i < 2047; i++)
        buffer_add_text(&deep, "d/");
    auto_tree struct tree *tree = tree_of(deep.data);
    auto_close int disk = checked_disk(tree, MIB);
    tree_free(tree_of_disk(disk));
    auto_free char *direct = text_format("%sff=1", deep.data);
    auto_free char *through_link = text_format("l->%s l/f=1", deep.data);
    assert_refused(direct, "longer than 4095 bytes");
    assert_refused(through_link, "longer than 4095 bytes");
}

static void assert_resolves(struct tree *tree, const char *path, const char *expected)
{
    auto_free char *resolved = tree_resolve(tree, path);
    assert_true(text_equal(resolved, expected));
}

static void look_ups_follow_links_as_the_kernel_does(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_tree struct tree *tree = tree_of(
        "usr/lib/os=debian etc/os->../usr/lib/os lib->/usr/lib loop->loop host->/etc/passwd");
    struct entry entry;
    assert_true(tree_find(tree, "etc/os", true, &entry));
    assert_string_equal(entry.path, "/usr/lib/os");
    assert_true(tree_find(tree, "/etc/os", false, &entry));
    assert_string_equal(entry.target, "../usr/lib/os");
    assert_true(tree_find(tree, "/lib/..", true, &entry));
    assert_string_equal(entry.path, "/usr");
    assert_false(tree_find(tree, "/loop", true, &entry));
    assert_false(tree_find(tree, "/lib/os/more", true, &entry));

    auto_buffer struct buffer text = {0};
    assert_succeeds(tree_read_file(tree, "/etc/os", 6, &text, &error), error);
    assert_string_equal(text.data, "debian");
    assert_fails_with(tree_read_file(tree, "/etc/os", 5, &text, &error), error, "larger than");
    assert_fails_with(tree_read_file(tree, "/lib", 5, &text, &error), error, "not a regular");
    assert_false(tree_read_file(tree, "/host", MIB, &text, &error));
    assert_int_equal(error.code, ENOENT);

    auto_list struct list names = {0};
    assert_true(tree_list(tree, "/lib", &names));
    assert_string_equal(names.items[0], "os");
    assert_resolves(tree, "/", "/");
    assert_resolves(tree, "new/./a", "/new/a");
    assert_resolves(tree, "/new/../lib/x/y", "/usr/lib/x/y");
    assert_resolves(tree, "/host", "/etc/passwd");
    assert_resolves(tree, "/loop/x", NULL);
}

/* The model: a list of PATH=CONTENT, where a folder's content is "/". */
static void model_remove(struct list *model, const char *path, bool keep_itself)
{
    struct list kept = {0};
    for (size_t i = 0; i < model->count; i++) {
        const char *rest = text_after(model->items[i], path);
        if (!rest || (keep_itself && *rest == '='))
            list_add(&kept, model->items[i]);
    }
    list_clear(model);
    *model = kept;
}

static void model_add(struct list *model, const char *path, const char *content)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        auto_free char *parent = text_copy_span(path, (size_t)(slash - path));
        pairs_set(model, parent, "/");
    }
    if (!text_equal(content, "/"))
        model_remove(model, path, false);
    pairs_set(model, path, content);
}

/* The model applies whiteouts first, while the layer has them anywhere among its entries. */
static void add_random_layer(uint64_t *seed, struct list *model, struct buffer *words)
{
    auto_list struct list added = {0};
    auto_list struct list files = {0};
    for (uint64_t left = 1 + random_below(seed, 12); left > 0; left--) {
        char path[] = "a/a/a";
        for (size_t i = 0; i < sizeof path; i += 2)
            path[i] = (char)('a' + random_below(seed, 3));
        path[1 + 2 * random_below(seed, 3)] = '\0';

        uint64_t kind = random_below(seed, 8);
        bool is_below_file = false;
        for (size_t i = 0; i < files.count; i++)
            is_below_file |= text_starts_with(path, files.items[i]);
        if (kind < 2) {
            buffer_add_format(words, " %c%s", "-!"[kind], path);
            model_remove(model, path, kind == 1);
        } else if (kind < 4 && !is_below_file) {
            buffer_add_format(words, " %s/", path);
            list_add_each(&added, path, "/", NULL);
        } else if (!is_below_file) {
            auto_free char *content = text_format("%d", (int)random_below(seed, 1000));
            buffer_add_format(words, " %s=%s", path, content);
            list_add_each(&added, path, content, NULL);
            list_add_format(&files, "%s/", path);
        }
    }
    for (size_t i = 0; i < added.count; i += 2)
        model_add(model, added.items[i], added.items[i + 1]);
    buffer_add_text(words, " |");
}

static void random_layers_merge_as_the_model_does(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 1500; round++) {
        uint64_t seed = round;
        auto_list struct list model = {0};
        auto_buffer struct buffer layers = {0};
        for (int i = 0; i < 4; i++)
            add_random_layer(&seed, &model, &layers);

        for (size_t i = 0; i < model.count; i++) {
            char *folder_mark = strstr(model.items[i], "=/");
            if (folder_mark)
                memcpy(folder_mark, "/", sizeof "/");
        }
        list_sort(&model);
        auto_free char *expected = list_join(&model, " ");
        auto_tree struct tree *tree = tree_of(layers.data);
        auto_free char *words = words_of(tree);
        if (!text_equal(words, expected))
            fail_msg("%s\ngives %s\nnot   %s", layers.data, words, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_links_keep_the_file_that_they_were_made_to),
        cmocka_unit_test(whiteouts_hide_only_lower_layers),
        cmocka_unit_test(a_step_may_make_names_that_look_like_whiteouts),
        cmocka_unit_test(parents_resolve_inside_the_image),
        cmocka_unit_test(impossible_entries_are_refused),
        cmocka_unit_test(look_ups_follow_links_as_the_kernel_does),
        cmocka_unit_test(random_layers_merge_as_the_model_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
