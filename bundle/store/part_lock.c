#include "bundle/store/part_lock.h"

#include "common/base/reader.h"
#include "common/files/file.h"

/* Each part has a byte of its own in it. */
#define LOCK_FILE "sandboxes/bake.lock"

bool part_lock(struct store *store, const struct digest *part, int how, int *lock,
               struct error *error)
{
    struct reader digest = reader_of(part->bytes, DIGEST_SIZE);
    struct flock byte = {
        .l_type = F_WRLCK, .l_start = (off_t)reader_number(&digest, 7), .l_len = 1};
    auto_free char *folder = path_parent(LOCK_FILE);
    if (!folder_make(store_fd(store), folder, 0700, error))
        return false;
    *lock = openat(store_fd(store), LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (*lock >= 0 && fcntl(*lock, how, &byte) == 0) ||
           fail_errno(error, "cannot lock %s/" LOCK_FILE, store_path(store));
}
