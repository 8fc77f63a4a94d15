#include "server/worker/depot.h"

#include <string.h>

#include "bundle/registry/repository.h"
#include "common/base/text.h"
#include "common/files/path.h"
#include "machine/id.h"
#include "server/status.h"
#include "server/templates/tool.h"

#define REGISTRY_VARIABLE "HARDTACK_FLEET_REGISTRY"
/* That wait to be deleted. */
#define DISCARDED_MAX 100000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list discarded;
atomic_int depot_pushes;

static char *repository_of(const struct server *server)
{
    const char *team = server->team.name;
    return text_format("%s/%s%s", getenv(REGISTRY_VARIABLE) ?: "", team ? "teams/" : "admin",
                       team ?: "");
}

bool depot_check(const struct server *server, struct error *error)
{
    const char *prefix = getenv(REGISTRY_VARIABLE) ?: "";
    auto_free char *repository = repository_of(server);
    if (!reference_is_remote(repository))
        return fail_as(error, ERROR_USAGE,
                       "$" REGISTRY_VARIABLE " must be HOST/NAME, under which the fleet may push");
    for (size_t i = 0; i < server->pull_sources.count; i++) {
        const char *source = server->pull_sources.items[i];
        /* A team's name could stand for any part of the prefix. */
        const char *place = strchr(source, '{');
        if (path_lies_in(prefix, source) || path_lies_in(source, prefix) ||
            (place && strncmp(source, prefix, (size_t)(place - source)) == 0))
            return fail_as(error, ERROR_USAGE,
                           "--pull-from %s would let one team start what another keeps in %s",
                           source, prefix);
    }
    return true;
}

char *depot_image(const struct server *server, const struct digest *digest)
{
    auto_free char *repository = repository_of(server);
    return text_format("%s@%s", repository, digest_name(digest).text);
}

static bool go_on(void *unused, struct error *error)
{
    (void)unused;
    (void)error;
    return true;
}

/* Takes over `arguments`. */
static bool transfer(const struct server *server, struct list arguments, struct digest *digest,
                     struct error *error)
{
    auto_tool struct tool tool = {arguments, .log = -1, .check = go_on};
    return tool_run(server, &tool, digest, error) || fail_with_status(error, 503);
}

bool depot_push_bundle(const struct server *server, const struct digest *bundle,
                       struct digest *pushed, struct error *error)
{
    auto_free char *repository = repository_of(server);
    struct list arguments = {0};
    list_add_each(&arguments, "push", digest_name(bundle).text, NULL);
    list_add_format(&arguments, "%s:template-%s", repository, digest_hex(bundle).text);
    return transfer(server, arguments, pushed, error);
}

bool depot_pull_bundle(const struct server *server, const char *image, struct error *error)
{
    struct list arguments = {0};
    list_add_each(&arguments, "pull", "--early", "--", image, NULL);
    return transfer(server, arguments, &(struct digest){0}, error);
}

/* Each push has a tag of its own, so that a late one cannot take it from the pause that counts. */
bool depot_push_sandbox(const struct server *server, const char *id, char **image,
                        struct error *error)
{
    auto_free char *repository = repository_of(server);
    auto_free char *unique = new_sandbox_id();
    struct list arguments = {0};
    struct digest pushed;
    list_add_each(&arguments, STOW_VERB, id, NULL);
    list_add_format(&arguments, "%s:sandbox-%s-%s", repository, id, unique);
    depot_pushes++;
    bool is_pushed = transfer(server, arguments, &pushed, error);
    depot_pushes--;
    if (!is_pushed)
        return false;
    *image = depot_image(server, &pushed);
    return true;
}

bool depot_pull_sandbox(const struct server *server, const char *image, struct error *error)
{
    struct list arguments = {0};
    list_add_each(&arguments, STOW_VERB, image, NULL);
    return transfer(server, arguments, &(struct digest){0}, error);
}

void depot_discard(const char *image)
{
    pthread_mutex_lock(&mutex);
    if (*image && discarded.count < DISCARDED_MAX)
        list_add(&discarded, image);
    pthread_mutex_unlock(&mutex);
}

static bool delete_image(const char *image, bool *is_refused, struct error *error)
{
    auto_reference struct reference name = {0};
    auto_repository struct repository *repository = NULL;
    auto_response struct http_response response = {0};
    if (!reference_parse(image, &name, error) ||
        !repository_open(&name, ACCESS_PUSH, &repository, error))
        return false;
    list_add_format(&repository->auth.scopes, "repository:%s:delete", repository->path);
    auto_free char *path = text_format("manifests/%s", digest_name(&name.digest).text);
    if (repository_ask(repository, (struct http_request){"DELETE", path}, &response, error) ||
        error->kind == ERROR_NOT_FOUND)
        return true;
    *is_refused = (response.status / 100 == 4 && response.status != 429) || response.status == 501;
    return false;
}

bool depot_tidy(void *unused, struct error *error)
{
    (void)unused;
    pthread_mutex_lock(&mutex);
    auto_list struct list images = discarded;
    discarded = (struct list){0};
    pthread_mutex_unlock(&mutex);
    bool is_refused = false;
    size_t done = 0;
    while (done < images.count && delete_image(images.items[done], &is_refused, error))
        done++;
    /* The rest are for when the registry is back. */
    for (size_t i = done; !is_refused && i < images.count; i++)
        depot_discard(images.items[i]);
    return done == images.count;
}
