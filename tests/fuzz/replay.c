/* Stands in for libFuzzer: runs a target on each saved input, whole and cut short. */
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "tests/fuzz/fuzz.h"

#define INPUT_MAX (16 * MIB)
#define CUTS 8

static bool replay(const char *path, struct error *error)
{
    auto_buffer struct buffer input = {0};
    if (!file_read(AT_FDCWD, path, INPUT_MAX, &input, error))
        return false;
    for (size_t cut = 0; cut <= CUTS; cut++) {
        /* An exact copy, so that a sanitizer sees any read past the end. */
        size_t size = input.size * cut / CUTS;
        auto_free uint8_t *copy = allocate(size);
        memcpy(copy, buffer_text(&input), size);
        LLVMFuzzerTestOneInput(copy, size);
    }
    return true;
}

static bool replay_corpus(const char *target, struct error *error)
{
    const char *sources = getenv("srcdir");
    auto_free char *folder =
        text_format("%s/tests/fuzz/corpus/%s", sources ? sources : ".", target);
    auto_list struct list names = {0};
    if (!folder_list(AT_FDCWD, folder, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *path = text_format("%s/%s", folder, names.items[i]);
        printf("%s\n", path);
        fflush(stdout);
        if (!replay(path, error))
            return false;
    }
    return names.count > 0 || fail(error, "%s is empty", folder);
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    if (argc > 1 ? replay(argv[1], &error) : replay_corpus(path_name(argv[0]), &error))
        return EXIT_SUCCESS;
    error_print(&error);
    return EXIT_FAILURE;
}
