#include "builder/bases/base.h"

#include "builder/bases/laying.h"
#include "builder/image/layer.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* For a base that has no date of its own: the first of January 2024. */
#define DEFAULT_EPOCH 1704067200

bool lay_cached(const struct laying *laying, const struct digest *identity, base_maker *make,
                void *source, struct error *error)
{
    auto_list struct list recipe = {0};
    list_add_format(&recipe, "base=%d %s", laying->base->kind, digest_hex(identity).text);
    bool found = false;
    if (!stage_look_up(laying->stage, &recipe, &found, NULL, error))
        return false;
    if (found) {
        progress_note("%s: cached", laying->stage->title);
        return true;
    }
    auto_task struct task *task = task_begin("%s", laying->stage->title);
    if (!make(laying, source, error) || !stage_remember(laying->stage, 0, &recipe, NULL, error))
        return false;
    task_succeed(task);
    return true;
}

bool pin_local(const struct laying *laying, const char *kind, const struct digest *digest,
               struct error *error)
{
    return lock_pin_local(laying->packages.lock, kind, laying->base->written, "base", digest,
                          error);
}

bool import_archive(const struct laying *laying, void *source, struct error *error)
{
    const int *archive = source;
    auto_close int layer = -1;
    struct digest digest;
    return store_temporary_file(laying->packages.store, &layer, error) &&
           layer_import(*archive, layer, &digest, error) &&
           stage_add_layer(laying->stage, &digest, &layer, error);
}

static bool lay_tar(const struct laying *laying, struct error *error)
{
    auto_close int archive = open(laying->base->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (archive < 0 || fstat(archive, &status) < 0)
        return fail_errno(error, "cannot read %s", laying->base->name);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a file", laying->base->name);
    struct digest digest;
    if (!file_digests_get(laying->digests, archive, &digest, error) ||
        !pin_local(laying, "tar", &digest, error))
        return false;
    if (!layer_is_plain(archive))
        return lay_cached(laying, &digest, import_archive, &archive, error);
    layers_push(&laying->stage->layers, &digest, &archive);
    return true;
}

static bool lay_distribution(const struct laying *laying, const char *name, struct error *error)
{
    struct lock_entry *entry = NULL;
    if (!distribution_pin(&laying->packages, name, laying->base->name, laying->base->mirror, &entry,
                          error))
        return false;
    laying->stage->epoch = distribution_epoch(entry);
    return distribution_apply(&laying->packages, entry, laying->stage, error);
}

static bool lay_by_kind(const struct laying *laying, struct inheritance *inheritance,
                        struct error *error)
{
    switch (laying->base->kind) {
    case BASE_TAR:
        return lay_tar(laying, error);
    case BASE_DEBIAN:
        return lay_distribution(laying, "debian", error);
    case BASE_UBUNTU:
        return lay_distribution(laying, "ubuntu", error);
    case BASE_IMAGE:
    case BASE_OCI:
        return lay_image(laying, inheritance, error);
    case BASE_BUNDLE:
        return lay_bundle(laying, inheritance, error);
    default:
        return true;
    }
}

char *base_describe(const struct base *base)
{
    switch (base->kind) {
    case BASE_SCRATCH:
        return text_copy("scratch");
    case BASE_DEBIAN:
        return text_format("debian %s", base->name);
    case BASE_UBUNTU:
        return text_format("ubuntu %s", base->name);
    default:
        return text_copy(base->name[0] == '/' ? path_name(base->name) : base->name);
    }
}

bool base_lay(const struct laying *laying, struct inheritance *inheritance, struct error *error)
{
    struct build_stage *stage = laying->stage;
    auto_free char *described = base_describe(laying->base);
    auto_free char *title = text_format("from %s", described);
    stage->title = title;
    stage->epoch = DEFAULT_EPOCH;
    bool laid = lay_by_kind(laying, inheritance, error) && stage_leave_the_future(stage, error);
    stage->title = NULL;
    stage->layers.base_count = stage->layers.count;
    return laid;
}
