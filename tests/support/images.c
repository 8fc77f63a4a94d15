#include "tests/support/unit.h"

#include <sys/mman.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "common/process/subprocess.h"
#include "tests/support/images.h"

int new_file(void)
{
    int fd = memfd_create("test", 0);
    assert_true(fd >= 0);
    return fd;
}

int file_of(const void *bytes, size_t size)
{
    int fd = new_file();
    assert_true(write_all(fd, bytes, size));
    return fd;
}

struct digest digest_of_data(int fd)
{
    auto_hasher struct hasher *hasher = hasher_new();
    uint64_t size = 0;
    assert_true(size_of_fd(fd, &size));
    hasher_add_number(hasher, size);
    for (uint64_t start = 0, end = 0; start < size; start = end) {
        assert_true(next_data_range(fd, &start, &end));
        for (uint64_t offset = start; offset < end; offset += 4096) {
            char block[4096] = {0};
            assert_true(read_exactly_at(fd, block, smaller(sizeof block, end - offset), offset));
            if (memory_is_zero(block, sizeof block))
                continue;
            hasher_add_number(hasher, offset);
            hasher_add(hasher, block, sizeof block);
        }
    }
    return hasher_finish(hasher);
}

static bool add_word(struct layer_writer *writer, char *word, struct error *error)
{
    if (word[0] == '-')
        return layer_remove(writer, word + 1, error);
    if (word[0] == '!')
        return layer_empty_folder(writer, word + 1, error);
    struct entry entry = {.path = word, .mode = S_IFDIR | 0755};
    char *mark = NULL;
    if ((mark = strstr(word, "->"))) {
        entry.mode = S_IFLNK | 0777;
        entry.target = mark + 2;
    } else if ((mark = strstr(word, "=>"))) {
        entry.hard_link = mark + 2;
    } else if ((mark = strchr(word, '='))) {
        entry.mode = S_IFREG | 0644;
        entry.data.bytes = mark + 1;
        entry.size = strlen(mark + 1);
    }
    if (mark)
        *mark = '\0';
    return layer_add(writer, &entry, error);
}

int layer_of(const char *words)
{
    auto_error struct error error = {0};
    auto_list struct list list = {0};
    auto_layer_writer struct layer_writer *writer = NULL;
    int layer = new_file();
    list_add_split(&list, words, " ");
    assert_succeeds(layer_begin(layer, &writer, &error), error);
    for (size_t i = 0; i < list.count; i++)
        assert_succeeds(add_word(writer, list.items[i], &error), error);
    assert_succeeds(layer_finish(writer, &error), error);
    return layer;
}

int layer_of_entries(const struct entry *entries, size_t count)
{
    auto_error struct error error = {0};
    auto_layer_writer struct layer_writer *writer = NULL;
    int layer = new_file();
    assert_succeeds(layer_begin(layer, &writer, &error), error);
    for (size_t i = 0; i < count; i++)
        assert_succeeds(layer_add(writer, &entries[i], &error), error);
    assert_succeeds(layer_finish(writer, &error), error);
    return layer;
}

bool try_merge(struct tree *tree, const char *layers, struct error *error)
{
    auto_list struct list list = {0};
    list_add_split(&list, layers, "|");
    for (size_t i = 0; i < list.count; i++) {
        auto_close int layer = layer_of(list.items[i]);
        if (!tree_add_layer(tree, layer, error))
            return false;
    }
    return true;
}

struct tree *tree_of(const char *layers)
{
    auto_error struct error error = {0};
    struct tree *tree = tree_new();
    assert_succeeds(try_merge(tree, layers, &error), error);
    return tree;
}

void add_layer(struct tree *tree, int layer)
{
    auto_error struct error error = {0};
    assert_succeeds(tree_add_layer(tree, layer, &error), error);
    close(layer);
}

struct tree *tree_of_layer(int layer)
{
    struct tree *tree = tree_new();
    add_layer(tree, layer);
    return tree;
}

static bool describe_entry(void *words, const struct entry *entry, struct error *error)
{
    const char *path = entry->path + 1;
    auto_buffer struct buffer text = {0};
    if (entry->hard_link)
        list_add_format(words, "%s=>%s", path, entry->hard_link + 1);
    else if (S_ISLNK(entry->mode))
        list_add_format(words, "%s->%s", path, entry->target);
    else if (S_ISDIR(entry->mode) && *path)
        list_add_format(words, "%s/", path);
    else if (!entry_read(entry, MIB, &text, error))
        return false;
    else if (*path)
        list_add_format(words, "%s=%s", path, buffer_text(&text));
    return true;
}

char *words_of(struct tree *tree)
{
    auto_error struct error error = {0};
    auto_list struct list words = {0};
    assert_succeeds(tree_walk(tree, "/", describe_entry, &words, &error), error);
    return list_join(&words, " ");
}

char *shell_on(int fd, const char *script)
{
    auto_error struct error error = {0};
    auto_list struct list argv = {0};
    list_add_each(&argv, "sh", "-ec", NULL);
    list_add_format(&argv,
                    "export LC_ALL=C TZ=UTC PATH=$PATH:/usr/sbin:/sbin; folder=$(mktemp -d);"
                    "trap 'rm -rf \"$folder\"' EXIT; cd \"$folder\"; %s",
                    script);
    list_add(&argv, "sh");
    list_add_format(&argv, "/proc/%d/fd/%d", getpid(), fd);
    struct buffer output = {0};
    struct subprocess request = {.argv = &argv, .output = &output};
    if (!subprocess_run(&request, &error))
        fail_msg("%s\n%s", error.message, buffer_text(&output));
    return buffer_take_text(&output);
}

int checked_disk(struct tree *tree, uint64_t free_space)
{
    auto_error struct error error = {0};
    int disk = new_file();
    assert_succeeds(ext4_write(tree, free_space, disk, &error), error);
    /* e2fsck -n exits with 0 after some of the faults that it reports. */
    auto_free char *report = shell_on(disk, "e2fsck -fn \"$1\" 2>&1");
    if (strstr(report, "? no") || strstr(report, "IGNORED"))
        fail_msg("%s", report);
    return disk;
}

struct tree *tree_of_disk(int disk)
{
    auto_error struct error error = {0};
    int layer = new_file();
    assert_succeeds(ext4_to_layer(disk, layer, &error), error);
    return tree_of_layer(layer);
}

void assert_debugfs_says(int disk, const char *request, const char *expected)
{
    auto_free char *script = text_format("debugfs -R '%s' \"$1\" 2>&1 | tr -s ' '", request);
    auto_free char *answer = shell_on(disk, script);
    if (!strstr(answer, expected))
        fail_msg("'%s' does not give '%s', but:\n%s", request, expected, answer);
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 33) % bound;
}
