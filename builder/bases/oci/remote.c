/* Images in registries. Every blob is kept in the store's cache by digest, and asked for once. */
#include "builder/bases/oci/documents.h"
#include "builder/bases/oci/source.h"
#include "bundle/registry/file_sink.h"
#include "bundle/store/cache.h"
#include "common/base/units.h"
#include "common/process/parallel.h"
#include "common/settings/settings.h"

/* A shared cache carries the documents. It has the layers in their unpacked form already. */
#define AREA_DOCUMENTS "oci"
#define AREA_LAYERS "local-oci-layers"

static bool connect_once(struct oci_source *source, struct error *error)
{
    if (source->offline) {
        error_set(error, ERROR_FAILURE, "it is not in the store, and the build is offline");
        return fail_hint(error, "build once without --offline, and keep the lock file");
    }
    return source->repository ||
           repository_open(&source->name, ACCESS_PULL, &source->repository, error);
}

static bool keep_document(struct store *store, const struct buffer *contents, struct error *error)
{
    struct digest digest = digest_of(buffer_text(contents), contents->size);
    return cache_write(store, AREA_DOCUMENTS, &digest, contents->data, contents->size, error);
}

static bool read_kept(struct store *store, const struct digest *digest, struct buffer *contents,
                      bool *found, struct error *error)
{
    if (!cache_read(store, AREA_DOCUMENTS, digest, IMAGE_CONFIG_MAX, contents, error))
        return false;
    struct digest actual = digest_of(buffer_text(contents), contents->size);
    *found = contents->size > 0 && digest_equal(&actual, digest);
    if (!*found)
        buffer_clear(contents);
    return true;
}

bool remote_follow_tag(struct oci_source *source, struct digest *digest, struct error *error)
{
    if (source->offline) {
        error_set(error, ERROR_FAILURE, "the build is offline, and no lock pins this tag");
        return fail_hint(error, "build once without --offline, and keep the lock file");
    }
    auto_buffer struct buffer contents = {0};
    if (!connect_once(source, error) ||
        !repository_get_manifest(source->repository, source->name.tag, NULL, &contents, error))
        return false;
    *digest = digest_of(buffer_text(&contents), contents.size);
    return keep_document(source->store, &contents, error);
}

bool remote_read_manifest(struct oci_source *source, const struct digest *digest,
                          struct buffer *contents, struct error *error)
{
    bool found = false;
    if (!read_kept(source->store, digest, contents, &found, error))
        return false;
    return found || (connect_once(source, error) &&
                     repository_get_manifest(source->repository, NULL, digest, contents, error) &&
                     keep_document(source->store, contents, error));
}

bool remote_read_config(struct oci_source *source, const struct descriptor *config,
                        struct buffer *contents, struct error *error)
{
    if (config->size > IMAGE_CONFIG_MAX)
        return fail(error, "its config is larger than %s", show_size(IMAGE_CONFIG_MAX).text);
    bool found = false;
    if (!read_kept(source->store, &config->digest, contents, &found, error))
        return false;
    return found || (connect_once(source, error) &&
                     repository_get_blob(source->repository, config, NULL, contents, error) &&
                     keep_document(source->store, contents, error));
}

struct fetch {
    struct oci_base *base;
    struct task *task;
};

/* Old images repeat one empty layer many times. */
static bool needs_fetching(const struct oci_base *base, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (digest_equal(&base->layers[i].digest, &base->layers[index].digest))
            return false;
    }
    return base->layers[index].fd < 0;
}

static bool fetch_layer(void *context, size_t index, struct error *error)
{
    struct fetch *fetch = context;
    struct oci_source *source = fetch->base->source;
    struct oci_layer *layer = &fetch->base->layers[index];
    if (!needs_fetching(fetch->base, index))
        return true;
    auto_close int fd = -1;
    if (!store_temporary_file(source->store, &fd, error) ||
        !repository_get_blob_file(source->repository,
                                  &(struct descriptor){layer->digest, layer->size}, fetch->task, fd,
                                  error) ||
        !cache_publish(source->store, AREA_LAYERS, &layer->digest, &fd, error))
        return false;
    layer->fd = take_fd(&fd);
    return true;
}

static bool open_kept_layers(struct oci_base *base, uint64_t *missing_bytes, struct error *error)
{
    *missing_bytes = 0;
    for (size_t i = 0; i < base->layer_count; i++) {
        struct oci_layer *layer = &base->layers[i];
        if (layer->fd < 0 &&
            !cache_open(base->source->store, AREA_LAYERS, &layer->digest, &layer->fd, error))
            return false;
        if (layer->size > MACHINE_DISK_MAX)
            return fail(error, "layer %zu is larger than %s", i + 1,
                        show_size(MACHINE_DISK_MAX).text);
        *missing_bytes += needs_fetching(base, i) ? layer->size : 0;
    }
    return true;
}

bool remote_open_layers(struct oci_base *base, struct error *error)
{
    uint64_t missing_bytes = 0;
    if (!open_kept_layers(base, &missing_bytes, error))
        return false;
    if (missing_bytes == 0)
        return true;
    if (!connect_once(base->source, error))
        return false;
    auto_task struct task *task = task_begin("Fetching %s", base->source->shown);
    task_set_total(task, missing_bytes);
    if (!parallel_for(base->layer_count, TRANSFERS_AT_ONCE, fetch_layer,
                      &(struct fetch){base, task}, error))
        return false;
    task_succeed(task);
    return open_kept_layers(base, &missing_bytes, error);
}
