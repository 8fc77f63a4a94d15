/* The builder's merge and ext4 writer with nothing around them, so that they can be measured. */
#include <fcntl.h>

#include "builder/image/ext4.h"
#include "builder/image/layer.h"
#include "common/program.h"
#include "common/settings.h"

static bool convert(int argc, char **argv, struct error *error)
{
    if (argc < 3)
        return fail_as(error, ERROR_USAGE, "usage: tar-to-ext4 DISK LAYER...");
    auto_tree struct tree *tree = tree_new();
    for (int i = 2; i < argc; i++) {
        auto_close int layer = open(argv[i], O_RDONLY | O_CLOEXEC);
        if (layer < 0)
            return fail_errno(error, "cannot open %s", argv[i]);
        if (!tree_add_layer(tree, layer, error))
            return false;
    }
    auto_close int disk = open(argv[1], O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (disk < 0)
        return fail_errno(error, "cannot make %s", argv[1]);
    return ext4_write(tree, MACHINE_DISK_DEFAULT, disk, error);
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    program_begin();
    return program_finish(convert(argc, argv, &error), &error);
}
