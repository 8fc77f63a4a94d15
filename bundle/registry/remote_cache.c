#include "bundle/registry/remote_cache.h"

#include "bundle/registry/cache_push.h"
#include "bundle/registry/cache_transfer.h"
#include "bundle/registry/file_sink.h"
#include "bundle/store/cache.h"
#include "common/base/text.h"
#include "common/base/units.h"

/* Smaller entries come too quickly to deserve a line of progress. */
#define SHOWN_SIZE_MIN (4 * MIB)

/* Beside the records of steps, these are shared. Their keys are digests, and so are checked. */
static const char *const content_areas[] = {"downloads", "layers", "oci"};

struct source {
    struct reference remote;
    struct repository *repository;
    struct cache_list list; /* never changes once it is read */
    bool was_read;
};

struct remote_cache {
    struct store *store;
    struct source *sources;
    size_t source_count;
    struct reference target; /* with no host if there is none */
    pthread_mutex_t lock;
    struct cache_list used;
};

static bool is_keyed_by_digest(const char *area)
{
    for (size_t i = 0; i < COUNT_OF(content_areas); i++) {
        if (text_equal(area, content_areas[i]))
            return true;
    }
    return false;
}

static bool is_shared(const char *area)
{
    return text_equal(area, "steps") || is_keyed_by_digest(area);
}

static void note_use(void *context, const char *area, const struct digest *key)
{
    struct remote_cache *cache = context;
    pthread_mutex_lock(&cache->lock);
    if (is_shared(area) && !cache_list_find(&cache->used, area, key))
        cache_list_add(&cache->used, &(struct cache_entry){(char *)area, *key});
    pthread_mutex_unlock(&cache->lock);
}

static void warn(const struct source *source, const struct error *problem)
{
    auto_free char *name = reference_text(&source->remote);
    progress_note("warning: passing over the cache at %s: %s", name, problem->message);
}

static void read_once(struct remote_cache *cache, struct source *source)
{
    auto_error struct error problem = {0};
    pthread_mutex_lock(&cache->lock);
    if (!source->was_read &&
        !(repository_open(&source->remote, ACCESS_PULL, &source->repository, &problem) &&
          cache_list_get(source->repository, &source->remote, &source->list, &problem))) {
        warn(source, &problem);
        cache_list_clear(&source->list);
    }
    source->was_read = true;
    pthread_mutex_unlock(&cache->lock);
}

static bool fetch(const struct source *source, const struct cache_entry *entry, int fd,
                  struct error *error)
{
    if (is_keyed_by_digest(entry->area) &&
        !digest_check(&entry->plain.digest, &entry->key, "an entry", error))
        return false;
    if (entry->packed.size < SHOWN_SIZE_MIN)
        return cache_entry_fetch(source->repository, entry, NULL, fd, error);
    auto_task struct task *task =
        task_begin("Fetching %s from the cache", show_size(entry->packed.size).text);
    task_set_total(task, entry->packed.size);
    if (!cache_entry_fetch(source->repository, entry, task, fd, error))
        return false;
    task_succeed(task);
    return true;
}

/* A build can always do without its cache, so a remote's faults are misses. */
static bool look_in_sources(void *context, const char *area, const struct digest *key, int *fd,
                            struct error *error)
{
    struct remote_cache *cache = context;
    for (size_t i = 0; is_shared(area) && *fd < 0 && i < cache->source_count; i++) {
        struct source *source = &cache->sources[i];
        read_once(cache, source);
        const struct cache_entry *entry = cache_list_find(&source->list, area, key);
        if (!entry)
            continue;
        if (!store_temporary_file(cache->store, fd, error))
            return false;
        auto_error struct error problem = {0};
        if (!fetch(source, entry, *fd, &problem)) {
            warn(source, &problem);
            close_fd(fd);
        }
    }
    return true;
}

static bool parse_remote(const char *text, struct reference *remote, struct error *error)
{
    if (!reference_parse(text, remote, error))
        return false;
    return remote->host ||
           fail_as(error, ERROR_USAGE, "the cache %s names no registry: write HOST/NAME:TAG", text);
}

bool remote_cache_attach(struct store *store, const struct list *from, const char *to,
                         struct remote_cache **cache, struct error *error)
{
    if (from->count == 0 && !to)
        return true;
    struct remote_cache *made = *cache = allocate(sizeof *made);
    *made = (struct remote_cache){store, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < from->count; i++) {
        struct source *source = ARRAY_APPEND(made->sources, made->source_count);
        if (!parse_remote(from->items[i], &source->remote, error))
            return false;
    }
    if (to && !parse_remote(to, &made->target, error))
        return false;
    if (made->target.has_digest)
        return fail_as(error, ERROR_USAGE, "a cache is pushed to a tag, and not to a digest");
    cache_set_observer(store, &(struct cache_observer){look_in_sources, note_use, made});
    return true;
}

bool remote_cache_push(struct remote_cache *cache, struct error *error)
{
    if (!cache || !cache->target.host)
        return true;
    cache_set_observer(cache->store, NULL);
    auto_free char *name = reference_text(&cache->target);
    return cache_push(cache->store, &cache->target, &cache->used, error) ||
           fail_context(error, "pushing the cache to %s", name);
}

void remote_cache_detach(struct remote_cache *cache)
{
    cache_set_observer(cache->store, NULL);
    for (size_t i = 0; i < cache->source_count; i++) {
        reference_clear(&cache->sources[i].remote);
        repository_close_pointer(&cache->sources[i].repository);
        cache_list_clear(&cache->sources[i].list);
    }
    free(cache->sources);
    reference_clear(&cache->target);
    cache_list_clear(&cache->used);
    free(cache);
}
