/* Looking into a stage, and adding layers to it. */
#include "builder/steps/stage_state.h"

#include <fcntl.h>

#include "builder/steps/records.h"
#include "bundle/store/cache.h"
#include "common/base/memory.h"

#define ACCOUNT_FILE_MAX (16 * MIB)

size_t stage_depth(const struct build_stage *stage)
{
    return stage->layers.count;
}

const struct list *stage_env(const struct build_stage *stage)
{
    static const struct list none = {0};
    return stage->env ? stage->env : &none;
}

bool stage_add_layer(struct build_stage *stage, const struct digest *digest, int *fd,
                     struct error *error)
{
    if (!cache_publish(stage->workshop->store, AREA_LAYERS, digest, fd, error))
        return false;
    layers_push(&stage->layers, digest, fd);
    return true;
}

bool stage_add_archive(struct build_stage *stage, int fd, struct error *error)
{
    auto_close int layer = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (layer < 0)
        return fail_errno(error, "cannot open a layer");
    struct digest digest;
    return digest_of_fd(layer, &digest, error) && stage_add_layer(stage, &digest, &layer, error);
}

bool stage_read_file(struct build_stage *stage, const char *path, size_t limit,
                     struct buffer *contents, struct error *error)
{
    struct tree *tree = NULL;
    if (!layers_tree(&stage->layers, &tree, error))
        return false;
    if (tree_read_file(tree, path, limit, contents, error))
        return true;
    if (error->code == ENOENT)
        error->kind = ERROR_NOT_FOUND;
    return false;
}

bool stage_list_folder(struct build_stage *stage, const char *path, struct list *names,
                       struct error *error)
{
    struct tree *tree = NULL;
    return layers_tree(&stage->layers, &tree, error) &&
           (tree_list(tree, path, names) ||
            fail_as(error, ERROR_NOT_FOUND, "the image has no folder %s", path));
}

bool stage_has(struct build_stage *stage, const char *path, bool *present, struct error *error)
{
    struct tree *tree = NULL;
    if (!layers_tree(&stage->layers, &tree, error))
        return false;
    struct entry entry;
    *present = tree_find(tree, path, true, &entry);
    return true;
}

bool stage_read_account_file(struct build_stage *stage, const char *path, struct buffer *contents,
                             struct error *error)
{
    bool present = false;
    return stage_has(stage, path, &present, error) &&
           (!present || stage_read_file(stage, path, ACCOUNT_FILE_MAX, contents, error));
}

bool stage_find_account(struct build_stage *stage, const char *user, struct account *account,
                        struct error *error)
{
    auto_buffer struct buffer passwd = {0};
    auto_buffer struct buffer group = {0};
    return stage_read_account_file(stage, "/etc/passwd", &passwd, error) &&
           stage_read_account_file(stage, "/etc/group", &group, error) &&
           account_parse(user, buffer_text(&passwd), buffer_text(&group), account, error);
}
