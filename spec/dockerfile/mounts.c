/* RUN --mount. */
#include <string.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/path.h"
#include "spec/dockerfile/dockerfile.h"

static bool check_options(const struct list *options, const char *known, struct error *error)
{
    auto_list struct list names = {0};
    list_add_split(&names, known, " ");
    for (size_t i = 0; i < options->count; i++) {
        auto_free char *name = text_copy_span(options->items[i], strcspn(options->items[i], "="));
        if (!list_contains(&names, name))
            return fail(error, "'%s' is not supported in a %s mount", name,
                        pairs_get(options, "type"));
    }
    return true;
}

static const char *target_of(const struct list *options)
{
    const char *target = pairs_get(options, "target");
    target = target ? target : pairs_get(options, "dst");
    return target ? target : pairs_get(options, "destination");
}

static bool plan_secret(const struct list *options, struct step *step, struct error *error)
{
    const char *id = pairs_get(options, "id");
    if (!check_options(options, "type id required target dst destination", error))
        return false;
    if (!id)
        return fail(error, "a secret mount needs id=NAME");
    const char *target = target_of(options);
    if (target && !text_equal(text_after(target, "/run/secrets/"), id))
        return fail(error, "a secret is always at /run/secrets/%s; read it from there", id);
    if (!list_contains(&step->secrets, id))
        list_add(&step->secrets, id);
    return check_secret(id, error);
}

/* A Dockerfile must work with a cold cache, so one that keeps nothing is a valid one. */
static bool plan_cache(struct planner *planner, const struct list *options, struct step *step,
                       struct error *error)
{
    const char *target = target_of(options);
    if (!check_options(options, "type id sharing uid gid target dst destination", error))
        return false;
    if (!target)
        return fail(error, "a cache mount needs target=FOLDER");
    const char *uid = pairs_get(options, "uid");
    const char *gid = pairs_get(options, "gid");
    auto_free char *owner = text_format("%s:%s", uid ? uid : "0", gid ? gid : "0");
    auto_free char *folder = path_resolve(planner->settings->workdir, target);
    if (!check_path(target, error) || !check_user(owner, error))
        return false;

    auto_buffer struct buffer pattern = {0};
    for (const char *next = folder; *next; next++)
        buffer_add_format(&pattern, "%s%c", strchr("*?[\\", *next) ? "\\" : "", *next);
    list_add_format(&step->left_out, "%s/*", pattern.data);
    return planner_add_folder(planner, folder, owner, error);
}

bool plan_mount(struct planner *planner, const char *text, struct step *step, struct error *error)
{
    auto_free char *expanded = NULL;
    auto_list struct list options = {0};
    if (!planner_expand(planner, text, NULL, &expanded, error))
        return false;
    list_add_split(&options, expanded, ",");
    const char *type = pairs_get(&options, "type");
    if (text_equal(type, "secret"))
        return plan_secret(&options, step, error);
    if (text_equal(type, "cache"))
        return plan_cache(planner, &options, step, error);
    return fail(error, "RUN --mount=type=%s is not supported, only secret and cache%s",
                type ? type : "bind", !type || text_equal(type, "bind") ? "; COPY the files" : "");
}
