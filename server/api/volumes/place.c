#include "server/api/volumes/place.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "common/files/path.h"
#include "mounts/volume.h"
#include "server/api/timestamp.h"

void place_clear(struct place *place)
{
    close_fd(&place->volume);
    close_fd(&place->folder);
    free(place->path);
}

bool fail_at_place(const struct place *place, struct error *error)
{
    static const int statuses[][2] = {{ENOENT, 404}, {ENOTDIR, 404}, {EEXIST, 409},
                                      {EISDIR, 400}, {ELOOP, 400},   {ENAMETOOLONG, 400},
                                      {EACCES, 403}, {ENOSPC, 507},  {EDQUOT, 507}};
    error_set_errno(error, "%s", place->path);
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        if (error->code == statuses[i][0])
            error->http_status = (unsigned)statuses[i][1];
    }
    return false;
}

bool wishes_from_query(const struct request *request, struct wishes *wishes, struct error *error)
{
    wishes->force = strcasecmp(request_query(request, "force") ?: "", "true") == 0;
    return request_query_number(request, "uid", 0, NO_ID - 1, &wishes->user, error) &&
           request_query_number(request, "gid", 0, NO_ID - 1, &wishes->group, error) &&
           request_query_number(request, "mode", 0, ALLPERMS, &wishes->mode, error);
}

static void change_owner(int folder, const char *name, const struct wishes *wishes)
{
    auto_free char *path = text_format("%s/%s", fd_path(folder).text, name);
    owner_change(-1, path, (struct owner){(uint32_t)wishes->user, (uint32_t)wishes->group});
}

static void make_folders(int volume, const char *path, const struct wishes *wishes)
{
    for (const char *end = path; end && end[1];) {
        end = strchr(end + 1, '/');
        auto_free char *next = text_copy_span(path, end ? (size_t)(end - path) : strlen(path));
        auto_free char *above = path_parent(next);
        auto_close int folder = open_in_root(volume, above, O_PATH | O_DIRECTORY);
        if (mkdirat(folder, path_name(next), 0755) == 0)
            change_owner(folder, path_name(next), wishes);
        else if (errno != EEXIST)
            return;
    }
}

bool place_find(const struct request *request, const struct wishes *wishes, struct place *place,
                struct error *error)
{
    const char *path = request_query(request, "path");
    if (!path || !*path)
        return fail_as(error, ERROR_USAGE, "the query has no path");
    if (!volume_open(request->server->store, request->parameters.items[0], &place->volume, error))
        return false;
    place->path = path_resolve(NULL, path);
    place->name = place->path[1] ? path_name(place->path) : ".";
    auto_free char *above = path_parent(place->path);
    if (wishes && wishes->force)
        make_folders(place->volume, above, wishes);
    place->folder = open_in_root(place->volume, above, O_RDONLY | O_DIRECTORY);
    return place->folder >= 0 || fail_at_place(place, error);
}

bool place_change(const struct place *place, const struct wishes *wishes, struct error *error)
{
    const mode_t needed = S_IRUSR | S_IWUSR; /* to keep its owner in an attribute */
    uint64_t mode = wishes->mode;
    struct stat old;
    if ((wishes->user != NO_ID || wishes->group != NO_ID) &&
        fstatat(place->folder, place->name, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
        (old.st_mode & needed) != needed &&
        fchmodat(place->folder, place->name, (old.st_mode | needed) & MODE_BITS,
                 AT_SYMLINK_NOFOLLOW) == 0 &&
        mode == NO_ID)
        mode = old.st_mode;
    change_owner(place->folder, place->name, wishes);
    return mode == NO_ID ||
           fchmodat(place->folder, place->name, mode & MODE_BITS, AT_SYMLINK_NOFOLLOW) == 0 ||
           errno == EOPNOTSUPP || fail_at_place(place, error);
}

static json_t *time_view(struct statx_timestamp time)
{
    return timestamp_json(
        time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * 1000 + time.tv_nsec / NS_PER_MS);
}

json_t *entry_view(int folder, const char *name, const char *path)
{
    auto_free char *own = text_format("%s/%s", fd_path(folder).text, name);
    struct statx status;
    if (!status_read(-1, own, &status))
        return NULL;
    auto_free char *target = S_ISLNK(status.stx_mode) ? link_read(folder, name) : NULL;
    const char *type = S_ISREG(status.stx_mode)   ? "file"
                       : S_ISDIR(status.stx_mode) ? "directory"
                       : target                   ? "symlink"
                                                  : "unknown";
    return json_pack("{so ss so sI si sI sI so so so so*}", "name",
                     json_from_text(path[1] ? name : path), "type", type, "path",
                     json_from_text(path), "size", (json_int_t)status.stx_size, "mode",
                     status.stx_mode & ALLPERMS, "uid", (json_int_t)status.stx_uid, "gid",
                     (json_int_t)status.stx_gid, "atime", time_view(status.stx_atime), "mtime",
                     time_view(status.stx_mtime), "ctime", time_view(status.stx_ctime), "target",
                     target ? json_from_text(target) : NULL);
}

bool place_reply(struct request *request, unsigned status, const struct place *place,
                 struct error *error)
{
    json_t *view = entry_view(place->folder, place->name, place->path);
    return view ? reply_json(request, status, view) : fail_at_place(place, error);
}
