/* The calls that are about one name. */
#include "server/envd/files/entry.h"
#include "server/envd/files/files.h"
#include "server/envd/files/target.h"
#include "server/http/members.h"

static bool reply_entry(struct request *request, const struct file_entry *entry)
{
    return reply_json(request, 200, json_pack("{so}", "entry", entry_to_json(entry)));
}

/* A path that leads through a file names nothing, and exists() must say so, not throw. */
static bool is_missing(const struct error *error)
{
    return error->code == ENOENT || error->code == ENOTDIR;
}

bool filesystem_stat(struct request *request, struct error *error)
{
    auto_target struct target target = {0};
    auto_file_entry struct file_entry entry = {0};
    if (!target_read(request, "path", &target, error))
        return false;
    if (files_stat(&target.file, &entry, error))
        return reply_entry(request, &entry);
    return is_missing(error) ? fail_with_status(error, 404) : fail_file(error);
}

bool filesystem_make_dir(struct request *request, struct error *error)
{
    auto_target struct target target = {0};
    auto_file_entry struct file_entry entry = {0};
    if (!target_read(request, "path", &target, error) || !target_check_named(&target, error))
        return false;
    target.file.flags |= FILE_PARENTS | FILE_FOLLOW;
    if (files_make_folder(&target.file, 0, &entry, error))
        return reply_entry(request, &entry);
    /* The SDKs take 409 to mean that the folder is there. */
    auto_error struct error ignored = {0};
    if (error->code == EEXIST && files_stat(&target.file, &entry, &ignored) && S_ISDIR(entry.mode))
        return fail_with_status(error, 409);
    return fail_file(error);
}

bool filesystem_move(struct request *request, struct error *error)
{
    auto_target struct target target = {0};
    auto_file_entry struct file_entry entry = {0};
    const char *destination = "";
    if (!target_read(request, "source", &target, error) || !target_check_named(&target, error) ||
        !member_text(target.message, "destination", &destination, error))
        return false;
    target.file.flags |= FILE_PARENTS;
    return files_relate(&target.file, OPERATION_MOVE, destination, &entry, error)
               ? reply_entry(request, &entry)
               : fail_file(error);
}

bool filesystem_remove(struct request *request, struct error *error)
{
    auto_target struct target target = {0};
    if (!target_read(request, "path", &target, error) || !target_check_named(&target, error))
        return false;
    target.file.flags |= FILE_RECURSIVE;
    if (!files_remove(&target.file, error) && !is_missing(error))
        return fail_file(error);
    error_clear(error);
    return reply_json(request, 200, json_object());
}
