#include "builder/packages/downloads.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "builder/steps/records.h"
#include "builder/upstream/mirrors.h"
#include "bundle/store/cache.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/userinfo.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/process/environment.h"

#define FILES_AREA "downloads"
#define ANSWERS_AREA "local-resolutions"
/* A base's answer takes about 30 KiB. */
#define ANSWER_SIZE_MAX (4 * MIB)
#define ANSWER_DAYS_MAX 366
#define MS_PER_DAY (UINT64_C(24) * 3600 * 1000)

static char *shared_path(const struct digest *key)
{
    const char *folder = environment_value("HARDTACK_DOWNLOADS");
    return folder ? text_format("%s/%s", folder, digest_hex(key).text) : NULL;
}

/* The shared folder only saves time, so a failure to add to it is no failure. */
static void share(const struct digest *key, int fd)
{
    auto_free char *path = shared_path(key);
    if (!path)
        return;
    auto_free char *folder = path_parent(path);
    auto_error struct error ignored = {0};
    folder_make(AT_FDCWD, folder, 0755, &ignored);
    auto_close int copy = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0644);
    if (copy >= 0 && fchmod(copy, 0644) == 0 && copy_sparse(fd, copy))
        fd_link(copy, AT_FDCWD, path);
}

static bool copy_in(struct store *store, const char *path, int *fd, struct digest *digest,
                    struct error *error)
{
    auto_close int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return fail_errno(error, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", path);
    if (!store_temporary_file(store, fd, error))
        return false;
    if (!copy_sparse(file, *fd))
        return fail_errno(error, "cannot copy %s into the store", path);
    return digest_of_fd(*fd, digest, error);
}

bool downloads_open(struct store *store, const struct digest *digest, int *fd, struct error *error)
{
    if (!cache_open(store, FILES_AREA, digest, fd, error))
        return false;
    auto_free char *path = shared_path(digest);
    if (*fd >= 0 || !path || access(path, R_OK) < 0)
        return true;
    struct digest found;
    if (!copy_in(store, path, fd, &found, error))
        return false;
    if (digest_equal(&found, digest))
        return cache_publish(store, FILES_AREA, digest, fd, error);
    unlink(path);
    close_fd(fd);
    return true;
}

bool downloads_publish(struct store *store, const struct digest *digest, int *fd,
                       struct error *error)
{
    share(digest, *fd);
    return cache_publish(store, FILES_AREA, digest, fd, error);
}

bool downloads_import(struct store *store, const char *path, struct pin *pin, struct error *error)
{
    auto_close int fd = -1;
    if (!copy_in(store, path, &fd, &pin->sha256, error))
        return false;
    if (!size_of_fd(fd, &pin->size))
        return fail_errno(error, "cannot measure %s", path);
    return downloads_publish(store, &pin->sha256, &fd, error);
}

bool downloads_remember_product(struct store *store, const struct digest *recipe,
                                const struct digest *file, struct error *error)
{
    json_auto_t *record = json_pack("{ss}", "file", digest_name(file).text);
    auto_close int fd = -1;
    if (!record_write(store, AREA_STEPS, recipe, record, error) ||
        !cache_open(store, AREA_STEPS, recipe, &fd, error))
        return false;
    share(recipe, fd);
    return true;
}

bool downloads_recall_product(struct store *store, const struct digest *recipe, int *fd,
                              struct error *error)
{
    *fd = -1;
    json_auto_t *record = NULL;
    if (!record_read(store, AREA_STEPS, recipe, &record, error))
        return false;
    auto_free char *path = record ? NULL : shared_path(recipe);
    if (path)
        record = json_load_file(path, 0, NULL);
    const char *name = json_string_value(json_object_get(record, "file"));
    auto_error struct error damaged = {0};
    struct digest file;
    if (!name || !digest_parse(name, &file, &damaged))
        return true;
    return downloads_open(store, &file, fd, error) &&
           (*fd < 0 || !path || downloads_remember_product(store, recipe, &file, error));
}

static struct digest answer_key(const struct lock_entry *entry, uint64_t days_ago)
{
    auto_hasher struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, entry->kind);
    for (size_t i = 0; i < entry->request.count; i++)
        hasher_add_text(hasher, entry->request.items[i]);
    for (enum archive archive = 0; archive < ARCHIVE_ALPINE; archive++) {
        const char *mirror = getenv(archives[archive].variable);
        auto_free char *bare = mirror ? userinfo_remove(mirror) : NULL;
        hasher_add_text(hasher, bare);
    }
    hasher_add_number(hasher, unix_ms() / MS_PER_DAY - days_ago);
    return hasher_finish(hasher);
}

static bool keep_answer(struct store *store, const struct digest *key,
                        const struct lock_entry *entry, struct error *error)
{
    json_auto_t *json = lock_entry_to_json(entry);
    auto_free char *text = json_dumps(json, JSON_COMPACT);
    auto_close int fd = -1;
    if (!store_temporary_file(store, &fd, error))
        return false;
    if (!write_all(fd, text, strlen(text)))
        return fail_errno(error, "cannot write to the store");
    share(key, fd);
    return cache_publish(store, ANSWERS_AREA, key, &fd, error);
}

/* An answer that cannot be read is as good as none. */
static bool recall_answer(struct store *store, const struct digest *key, struct lock_entry *entry)
{
    auto_error struct error ignored = {0};
    auto_close int fd = -1;
    auto_free char *path = shared_path(key);
    bool in_store = cache_open(store, ANSWERS_AREA, key, &fd, &ignored) && fd >= 0;
    if (!in_store && path)
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    auto_buffer struct buffer text = {0};
    json_auto_t *json = NULL;
    auto_lock_entry struct lock_entry answer = {0};
    if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0 || !read_to_end(fd, ANSWER_SIZE_MAX, &text) ||
        !json_parse(buffer_text(&text), text.size, "an answer", &json, &ignored) ||
        !lock_entry_from_json(json, &answer, &ignored))
        return false;
    if (!in_store)
        keep_answer(store, key, &answer, &ignored);
    lock_entry_clear(entry);
    *entry = answer;
    answer = (struct lock_entry){0};
    return true;
}

bool downloads_resolve(const struct packages *packages, struct lock_entry *entry,
                       entry_resolver *resolve, struct error *error)
{
    bool must_ask = lock_mode_of(packages->lock) == LOCK_UPDATE;
    struct digest key = answer_key(entry, 0);
    if (entry->pinned || (!must_ask && recall_answer(packages->store, &key, entry)))
        return true;
    if (packages->offline) {
        error_set(error, ERROR_FAILURE, "the lock has no %s entry, and --offline forbids a look-up",
                  entry->kind);
        error_set_hint(error, "build once without --offline");
    } else if (resolve(packages, entry, error)) {
        lock_entry_done(entry);
        return keep_answer(packages->store, &key, entry, error);
    }
    for (uint64_t days = 1; !must_ask && days <= ANSWER_DAYS_MAX; days++) {
        key = answer_key(entry, days);
        if (recall_answer(packages->store, &key, entry)) {
            progress_note("%s: using the versions of %d day(s) ago, as the archive gave no answer",
                          entry->kind, (int)days);
            error_clear(error);
            return true;
        }
    }
    return false;
}
