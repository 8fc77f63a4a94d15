#include "bundle/registry/image_name.h"

#include <string.h>

#include "common/base/text.h"

#define DOCKER_HUB_API "registry-1.docker.io"

const char *registry_canonical_host(const char *host)
{
    bool is_hub = strcasecmp(host, DOCKER_HUB) == 0 || strcasecmp(host, DOCKER_HUB_API) == 0 ||
                  strcasecmp(host, "index.docker.io") == 0;
    return is_hub ? DOCKER_HUB : host;
}

static bool is_docker_hub(const char *host)
{
    return text_equal(registry_canonical_host(host), DOCKER_HUB);
}

const char *registry_api_host(const char *host)
{
    return is_docker_hub(host) ? DOCKER_HUB_API : host;
}

char *registry_repository_path(const struct reference *name)
{
    bool is_official = is_docker_hub(name->host) && !strchr(name->name, '/');
    return text_format("%s%s", is_official ? "library/" : "", name->name);
}

char *registry_host_of_address(const char *address)
{
    const char *after_scheme = strstr(address, "://");
    const char *start = after_scheme ? after_scheme + 3 : address;
    auto_free char *host = text_copy_span(start, strcspn(start, "/"));
    return text_format("%s", registry_canonical_host(host));
}

bool image_name_parse(const char *text, struct reference *name, struct error *error)
{
    if (!reference_parse(text, name, error)) {
        error_set(error, ERROR_USAGE, "that cannot be an image's name");
        return fail_hint(error, "write [HOST/]NAME[:TAG][@sha256:...], with NAME in lower case");
    }
    if (!name->name)
        return fail_as(error, ERROR_USAGE, "%s is a digest alone; write NAME@DIGEST", text);
    if (!name->host || is_docker_hub(name->host)) {
        free(name->host);
        name->host = text_copy(DOCKER_HUB);
    }
    char *path = registry_repository_path(name);
    free(name->name);
    name->name = path;
    return true;
}
