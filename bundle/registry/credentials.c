#include "bundle/registry/credentials.h"

#include <string.h>
#include <sys/file.h>

#include "bundle/registry/credential_helper.h"
#include "bundle/registry/image_name.h"
#include "bundle/registry/restriction.h"
#include "common/base/base64.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/text_file.h"
#include "common/process/environment.h"
#include "common/process/progress.h"

/* A config with a thousand cloud tokens is still far smaller. */
#define CONFIG_SIZE_MAX (16 * MIB)

static char *path_from(const char *variable, const char *rest)
{
    const char *value = environment_value(variable);
    return value ? text_format("%s%s", value, rest) : NULL;
}

static char *docker_config_path(void)
{
    return path_from("DOCKER_CONFIG", "/config.json") ?: path_from("HOME", "/.docker/config.json");
}

/* The parser's own complaint is left out, as it would quote what may be a password. */
static bool parse_config(const char *text, const char *what, json_t **config, struct error *error)
{
    text = text_after(text, BYTE_ORDER_MARK) ?: text;
    json_error_t problem = {.line = 1};
    *config = text[strspn(text, " \t\r\n")] ? json_loads(text, 0, &problem) : json_object();
    return json_is_object(*config) ||
           fail(error, "%s is not a JSON object: see line %d", what, problem.line);
}

static bool read_config(const char *path, json_t **config, struct error *error)
{
    auto_buffer struct buffer text = {0};
    if (!text_file_read(AT_FDCWD, path, CONFIG_SIZE_MAX, &text, error)) {
        if (error->code != ENOENT && error->code != ENOTDIR)
            return false;
        error_clear(error);
    }
    return parse_config(buffer_text(&text), path, config, error);
}

char *credentials_encode(const struct credentials *credentials)
{
    auto_free char *pair = text_format("%s:%s", credentials->user, credentials->password);
    return base64_encode(pair, strlen(pair));
}

static bool decode_pair(const char *encoded, struct credentials *credentials)
{
    /* A config that a script wrote may keep the line ends of base64(1). */
    auto_list struct list lines = {0};
    list_add_split(&lines, encoded, " \t\r\n");
    auto_free char *joined = list_join(&lines, "");
    auto_buffer struct buffer bytes = {0};
    auto_error struct error malformed = {0};
    if (!base64_decode(joined, &bytes, &malformed))
        return false;
    const char *pair = buffer_text(&bytes);
    const char *colon = strchr(pair, ':');
    if (!colon)
        return false;
    credentials->user = text_copy_span(pair, (size_t)(colon - pair));
    credentials->password = text_copy(colon + 1);
    return true;
}

static char *field_of(json_t *entry, const char *name)
{
    json_t *value = json_object_get(entry, name);
    return json_string_length(value) > 0 ? text_copy(json_string_value(value)) : NULL;
}

static bool key_names_host(const char *key, const char *host)
{
    auto_free char *named = registry_host_of_address(key);
    return (strstr(key, "://") || !strchr(key, '/')) && strcasecmp(named, host) == 0;
}

/* The longest namespace wins, then the host as Docker writes it, then the host in a URL. */
static json_t *find_entry(json_t *entries, const char *host, const char *repository)
{
    auto_free char *scope = text_format("%s/%s", host, repository ? repository : "");
    json_t *entry = NULL;
    for (char *slash; !entry && (slash = strrchr(scope, '/')); *slash = '\0')
        entry = json_object_get(entries, scope);
    if (!entry)
        entry = json_object_get(entries, credential_key(host));
    if (entry)
        return entry;
    const char *key = NULL;
    json_object_foreach(entries, key, entry) {
        if (key_names_host(key, host))
            return entry;
    }
    return NULL;
}

bool credentials_from_config(json_t *config, const char *host, const char *repository,
                             struct credentials *credentials, struct error *error)
{
    json_t *entry = find_entry(json_object_get(config, "auths"), host, repository);
    credentials->identity_token = field_of(entry, "identitytoken");
    credentials->registry_token = field_of(entry, "registrytoken");
    auto_free char *encoded = field_of(entry, "auth");
    if (encoded)
        return decode_pair(encoded, credentials) ||
               fail(error, "the auth of %s is not USER:PASSWORD in base64", host);
    auto_free char *user = field_of(entry, "username");
    auto_free char *password = field_of(entry, "password");
    if (user && password) {
        credentials->user = take_pointer(user);
        credentials->password = take_pointer(password);
    }
    return true;
}

static bool has_any(const struct credentials *credentials)
{
    return credentials->user || credentials->identity_token || credentials->registry_token;
}

static bool look_in(json_t *config, const char *host, const char *repository,
                    struct credentials *credentials, struct error *error)
{
    /* A helper that is missing or locked must not keep anyone from a public image. */
    const char *helper = credential_helper_name(config, host);
    auto_error struct error problem = {0};
    if (helper && !credential_helper_get(helper, host, credentials, &problem))
        progress_note("warning: the credential helper gave nothing for %s: %s", host,
                      problem.message);
    return has_any(credentials) ||
           credentials_from_config(config, host, repository, credentials, error);
}

bool credentials_find(const char *host, const char *repository, struct credentials *credentials,
                      struct error *error)
{
    const char *inline_config = getenv("DOCKER_AUTH_CONFIG");
    json_auto_t *given = NULL;
    if (inline_config && !(parse_config(inline_config, "DOCKER_AUTH_CONFIG", &given, error) &&
                           look_in(given, host, repository, credentials, error)))
        return false;
    if (restriction_get()->anonymous)
        return true;

    auto_free char *named = path_from("REGISTRY_AUTH_FILE", "");
    auto_free char *docker = docker_config_path();
    auto_free char *podman = path_from("XDG_RUNTIME_DIR", "/containers/auth.json");
    auto_free char *lasting = path_from("XDG_CONFIG_HOME", "/containers/auth.json");
    if (!lasting)
        lasting = path_from("HOME", "/.config/containers/auth.json");
    const char *paths[] = {named, docker, podman, lasting};
    for (size_t i = 0; i < COUNT_OF(paths) && !has_any(credentials); i++) {
        json_auto_t *config = NULL;
        if (!paths[i])
            continue;
        if (!read_config(paths[i], &config, error)) {
            /* After `su`, these variables may still name another user's folders. */
            if (error->code != EACCES)
                return false;
            progress_note("warning: %s", error->message);
            error_clear(error);
        } else if (!look_in(config, host, repository, credentials, error)) {
            return fail_context(error, "%s", paths[i]);
        }
    }
    return true;
}

static void put_entry(json_t *config, const char *host, json_t *entry)
{
    if (!json_is_object(json_object_get(config, "auths")))
        json_object_set_new(config, "auths", json_object());
    json_t *entries = json_object_get(config, "auths");
    const char *key = NULL;
    json_t *old = NULL;
    void *next = NULL;
    json_object_foreach_safe(entries, next, key, old)
    {
        if (key_names_host(key, host))
            json_object_del(entries, key);
    }
    if (entry)
        json_object_set_new(entries, credential_key(host), entry);
}

bool credentials_save(const char *host, const struct credentials *credentials, char **place,
                      struct error *error)
{
    /* This file is also the first to be read. */
    auto_free char *named = path_from("REGISTRY_AUTH_FILE", "") ?: docker_config_path();
    if (!named)
        return fail(error, "there is nowhere to keep credentials: set HOME or DOCKER_CONFIG");
    auto_free char *resolved = realpath(named, NULL);
    const char *path = resolved ? resolved : named;
    auto_free char *folder = path_parent(path);
    if (!folder_make(AT_FDCWD, folder, 0700, error))
        return false;
    auto_close int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);

    json_auto_t *config = NULL;
    if (!read_config(path, &config, error))
        return false;
    const char *helper = credential_helper_name(config, host);
    *place = helper ? text_format("docker-credential-%s", helper) : text_copy(path);
    if (helper && !(credentials ? credential_helper_store(helper, host, credentials, error)
                                : credential_helper_erase(helper, host, error)))
        return false;
    json_t *entry = credentials ? json_object() : NULL;
    if (credentials && !helper) {
        auto_free char *encoded = credentials_encode(credentials);
        json_object_set_new(entry, "auth", json_string(encoded));
    }
    put_entry(config, host, entry);
    auto_free char *body = json_dumps(config, JSON_INDENT(2));
    auto_free char *text = text_format("%s\n", body);
    return file_replace(AT_FDCWD, path, text, strlen(text), 0600, error);
}

void credentials_clear(struct credentials *credentials)
{
    free(credentials->user);
    free(credentials->password);
    free(credentials->identity_token);
    free(credentials->registry_token);
    *credentials = (struct credentials){0};
}
