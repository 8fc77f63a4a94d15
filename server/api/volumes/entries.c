/* The names in a volume. */
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "server/api/volumes/handlers.h"
#include "server/api/volumes/place.h"
#include "server/http/members.h"

/* A listing is made whole in memory, and holds a descriptor for each level. */
#define LISTED_MAX 100000
#define LISTED_PATHS_MIB 64
#define DEPTH_MAX 256

bool volume_entry_show(struct request *request, struct error *error)
{
    auto_place struct place place = PLACE_INIT;
    return place_find(request, NULL, &place, error) && place_reply(request, 200, &place, error);
}

bool volume_entry_change(struct request *request, struct error *error)
{
    auto_place struct place place = PLACE_INIT;
    struct wishes wishes = WISHES_INIT;
    json_auto_t *body = NULL;
    return request_json(request, &body, error) && members_are_known(body, "uid gid mode", error) &&
           member_number(body, "uid", 0, NO_ID - 1, &wishes.user, error) &&
           member_number(body, "gid", 0, NO_ID - 1, &wishes.group, error) &&
           member_number(body, "mode", 0, ALLPERMS, &wishes.mode, error) &&
           place_find(request, NULL, &place, error) && place_change(&place, &wishes, error) &&
           place_reply(request, 200, &place, error);
}

bool volume_entry_remove(struct request *request, struct error *error)
{
    auto_place struct place place = PLACE_INIT;
    return place_find(request, NULL, &place, error) &&
           (place.path[1] || fail_as(error, ERROR_USAGE, "a volume's root cannot be removed")) &&
           (faccessat(place.folder, place.name, F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
            fail_at_place(&place, error)) &&
           tree_remove(place.folder, place.name, error) && reply_empty(request, 204);
}

bool volume_folder_make(struct request *request, struct error *error)
{
    auto_place struct place place = PLACE_INIT;
    struct wishes wishes = {NO_ID, NO_ID, 0755, false};
    if (!wishes_from_query(request, &wishes, error) || !place_find(request, &wishes, &place, error))
        return false;
    if (mkdirat(place.folder, place.name, 0755) == 0)
        return place_change(&place, &wishes, error) && place_reply(request, 201, &place, error);
    int code = errno;
    auto_close int existing = open_in_root(place.volume, place.path, O_PATH | O_DIRECTORY);
    errno = code;
    return wishes.force && existing >= 0 ? place_reply(request, 201, &place, error)
                                         : fail_at_place(&place, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it */
static bool add_listing(int folder, const char *path, uint64_t depth, json_t *all, size_t *size,
                        struct error *error)
{
    auto_list struct list names = {0};
    if (!folder_list(folder, ".", &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *inner = text_format("%s/%s", path[1] ? path : "", names.items[i]);
        json_t *entry = entry_view(folder, names.items[i], inner);
        *size += strlen(inner) + json_string_length(json_object_get(entry, "target"));
        json_array_append_new(all, entry);
        if (json_array_size(all) > LISTED_MAX || *size > LISTED_PATHS_MIB * MIB)
            return fail_status(error, 413,
                               "a listing holds at most %d entries, with %d MiB of paths",
                               LISTED_MAX, LISTED_PATHS_MIB);
        auto_close int below = depth > 1 ? openat(folder, names.items[i],
                                                  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                                         : -1;
        if (below >= 0 && !add_listing(below, inner, depth - 1, all, size, error))
            return false;
    }
    return true;
}

bool volume_folder_list(struct request *request, struct error *error)
{
    auto_place struct place place = PLACE_INIT;
    uint64_t depth = 1;
    if (!request_query_number(request, "depth", 0, UINT32_MAX, &depth, error) ||
        !place_find(request, NULL, &place, error))
        return false;
    auto_close int folder = open_in_root(place.volume, place.path, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return errno == ENOTDIR ? fail_as(error, ERROR_USAGE, "%s is not a directory", place.path)
                                : fail_at_place(&place, error);
    json_auto_t *all = json_array();
    return add_listing(folder, place.path, smaller(depth, DEPTH_MAX), all, &(size_t){0}, error) &&
           reply_json(request, 200, json_incref(all));
}
