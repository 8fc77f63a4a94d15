/* The builder's layer and ext4 code with nothing around it, so that it can be measured. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "builder/image/ext4.h"
#include "builder/image/layer.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/process/program.h"
#include "common/settings/settings.h"

#define USAGE "usage: disks write DISK TAR | read TAR DISK | generate TAR FILE-COUNT FILE-SIZE"
#define FILES_PER_FOLDER 100000

static bool write_disk(int disk, int layer, struct error *error)
{
    auto_tree struct tree *tree = tree_new();
    if (!tree_add_layer(tree, layer, error) || !ext4_write(tree, MACHINE_DISK_DEFAULT, disk, error))
        return false;
    /* As mke2fs does. */
    return fsync(disk) == 0 || fail_errno(error, "cannot write the disk");
}

static bool generate(int layer, const char *count_text, const char *size_text, struct error *error)
{
    uint64_t count = 0;
    struct entry entry = {.mode = S_IFREG | 0644};
    auto_layer_writer struct layer_writer *writer = NULL;
    if (!parse_number(count_text, 0, UINT32_MAX, &count, error) ||
        !parse_size(size_text, &entry.size, error) || !layer_begin(layer, &writer, error))
        return false;
    auto_free char *bytes = memset(allocate(entry.size), 'x', entry.size);
    entry.data.bytes = bytes;
    for (uint64_t i = 0; i < count; i++) {
        auto_free char *path =
            text_format("data/%" PRIu64 "/generated-file-%" PRIu64, i / FILES_PER_FOLDER, i);
        entry.path = path;
        /* No two blocks are alike, so that the store cannot share them. */
        for (uint64_t offset = 0; offset + 2 * sizeof i <= entry.size; offset += 4096)
            memcpy(bytes + offset, (uint64_t[]){i, offset}, 2 * sizeof i);
        if (!layer_add(writer, &entry, error))
            return false;
    }
    return layer_finish(writer, error);
}

static bool run(int argc, char **argv, struct error *error)
{
    bool generates = argc == 5 && text_equal(argv[1], "generate");
    bool writes = argc == 4 && text_equal(argv[1], "write");
    bool reads = argc == 4 && text_equal(argv[1], "read");
    if (!generates && !writes && !reads)
        return fail_as(error, ERROR_USAGE, USAGE);

    auto_close int output = open(argv[2], O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (output < 0)
        return fail_errno(error, "cannot make %s", argv[2]);
    if (generates)
        return generate(output, argv[3], argv[4], error);
    auto_close int input = open(argv[3], O_RDONLY | O_CLOEXEC);
    if (input < 0)
        return fail_errno(error, "cannot open %s", argv[3]);
    return writes ? write_disk(output, input, error) : ext4_to_layer(input, output, error);
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    program_begin();
    return program_finish(run(argc, argv, &error), &error);
}
