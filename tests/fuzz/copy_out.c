/* A tree from a guest: whatever it holds, nothing changes beside the destination. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <ftw.h>

#include "agent/protocol/tree.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/file.h"

static int check_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)path;
    (void)place;
    mode_t mode = status->st_mode;
    assert(kind == FTW_NS ||
           ((S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)) && !(mode & (S_ISUID | S_ISGID))));
    return 0;
}

static void receive(const uint8_t *data, size_t size, const char *path, const char *name)
{
    auto_error struct error error = {0};
    CLEANUP(queue_clear) struct queue input = {0};
    struct tree_receiver *receiver = tree_receiver_new(&(struct tree_destination){path, name});
    queue_add(&input, data, size);
    for (bool starved = false; !starved && tree_receiver_step(receiver, &input, &starved, &error);)
        continue;
    tree_receiver_finish(receiver, &error);
    tree_receiver_free(receiver);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *folder =
        text_format("%s/copy_out.XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert(mkdtemp(folder));
    auto_free char *to = text_format("%s/to", folder);
    auto_free char *canary = text_format("%s/canary", folder);
    assert(mkdir(to, 0700) == 0 && mknod(canary, S_IFREG | 0600, 0) == 0);

    /* The second copy meets what the first has left. */
    receive(data, size, to, size % 2 ? "top" : NULL);
    receive(data, size, to, size % 4 / 2 ? "top" : NULL);

    auto_error struct error error = {0};
    auto_list struct list names = {0};
    struct stat status;
    assert(folder_list(AT_FDCWD, folder, &names, &error) && names.count == 2);
    assert(lstat(canary, &status) == 0 && status.st_mode == (S_IFREG | 0600) &&
           status.st_size == 0 && status.st_nlink == 1);
    assert(lstat(to, &status) == 0 && status.st_mode == (S_IFDIR | 0700));
    nftw(to, check_entry, 16, FTW_PHYS);
    assert(tree_remove(AT_FDCWD, folder, &error));
    return 0;
}
