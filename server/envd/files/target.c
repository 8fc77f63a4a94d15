#include "server/envd/files/target.h"

#include "server/envd/user.h"
#include "server/http/connect.h"
#include "server/http/members.h"
#include "server/http/route.h"

bool target_read(const struct request *request, const char *key, struct target *target,
                 struct error *error)
{
    const char *path = "";
    bool parsed =
        request->route->dialect == DIALECT_STREAM
            ? connect_parse(request->body.data, request->body.size, &target->message, error)
            : request_json(request, &target->message, error);
    if (!parsed || !member_text(target->message, key, &path, error) ||
        !request_user(request, &target->user, error))
        return false;
    target->file = (struct remote_file){&request->hosted.sandbox, path, target->user, TARGET_FLAGS};
    if (!*path) {
        target->file.path = ".";
        target->file.flags &= ~(uint64_t)FILE_FROM_HOME;
    }
    return true;
}

bool target_check_named(const struct target *target, struct error *error)
{
    return (target->file.flags & FILE_FROM_HOME) ||
           fail_as(error, ERROR_USAGE, "the path is empty");
}

void target_clear(struct target *target)
{
    json_decref(target->message);
    free(target->user);
    *target = (struct target){0};
}

static const char *query_text(const struct request *request, const char *name)
{
    const char *text = request_query(request, name);
    return text && *text ? text : NULL;
}

struct remote_file file_of_query(const struct request *request)
{
    return (struct remote_file){&request->hosted.sandbox, query_text(request, "path"),
                                query_text(request, "username"), TARGET_FLAGS};
}

bool fail_file(struct error *error)
{
    if (error->kind == ERROR_NO_SUCH_USER)
        return fail_with_status(error, 401);
    switch (error->code) {
    case EINVAL:
    case EISDIR:
    case ENOTDIR:
    case EEXIST:
    case ENOTEMPTY:
    case ENAMETOOLONG:
    case ELOOP:
    case EXDEV:
    case EBUSY:
    case ETXTBSY:
    case EOPNOTSUPP:
        return fail_with_status(error, 400);
    case EACCES:
    case EPERM:
    case EROFS:
        return fail_with_status(error, 403);
    case ENOENT:
        return fail_with_status(error, 404);
    case EMFILE:
        return fail_with_status(error, 429);
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return fail_with_status(error, 507);
    default:
        return fail_if_gone(error);
    }
}
