#include "builder/secrets.h"

#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* A secret is a key or a token, and is held in memory. */
#define SECRET_SIZE_MAX MIB

const struct secret *secrets_find(const struct build *build, const char *id)
{
    for (size_t i = 0; i < build->known_secret_count; i++) {
        if (text_equal(build->known_secrets[i].id, id))
            return &build->known_secrets[i];
    }
    return NULL;
}

bool secrets_read(struct build *build, struct error *error)
{
    for (size_t i = 0; build->secrets && i < build->secrets->count; i++) {
        const char *pair = build->secrets->items[i];
        auto_free char *id = text_copy_span(pair, strcspn(pair, "="));
        const char *path = pairs_get(build->secrets, id);
        /* One that is missing matters only to a step that lists it. */
        if (secrets_find(build, id) || (access(path, F_OK) < 0 && errno == ENOENT))
            continue;
        struct secret *secret = ARRAY_APPEND(build->known_secrets, build->known_secret_count);
        secret->id = take_pointer(id);
        if (!file_read(AT_FDCWD, path, SECRET_SIZE_MAX, &secret->contents, error))
            return fail_context(error, "the secret '%s'", secret->id);
    }
    return true;
}

bool secrets_check_given(const struct build *build, const struct list *ids, struct error *error)
{
    for (size_t i = 0; i < ids->count; i++) {
        const char *id = ids->items[i];
        if (secrets_find(build, id))
            continue;
        const char *path = build->secrets ? pairs_get(build->secrets, id) : NULL;
        if (path)
            return fail(error, "the secret '%s': there is no file %s", id, path);
        error_set(error, ERROR_USAGE, "the secret '%s' was not given", id);
        return fail_hint(error, "add --secret %s=FILE", id);
    }
    return true;
}

bool secrets_refuse_copies(const struct build *build, const struct context_files *files,
                           struct error *error)
{
    for (size_t i = 0; i < build->known_secret_count; i++) {
        const struct secret *secret = &build->known_secrets[i];
        struct digest digest = digest_of(buffer_text(&secret->contents), secret->contents.size);
        for (size_t j = 0; secret->contents.size > 0 && j < files->count; j++) {
            if (!digest_equal(&digest, &files->items[j].digest))
                continue;
            error_set(error, ERROR_FAILURE, "%s holds the secret '%s'",
                      show_path(files->items[j].path).text, secret->id);
            return fail_hint(error, "list it in the ignore file, or move it out of the folder");
        }
    }
    return true;
}

void secrets_clear(struct build *build)
{
    while (build->known_secret_count > 0) {
        struct secret *secret = &build->known_secrets[--build->known_secret_count];
        free(secret->id);
        buffer_clear(&secret->contents);
    }
    free(take_pointer(build->known_secrets));
}
