#include "bundle/registry/claim.h"

#include <string.h>

#include "bundle/registry/upload.h"
#include "bundle/writer/moved.h"
#include "common/base/text.h"

#define NOTE_CLAIMANT "vnd.hardtack.claimant"
#define WANTED "wanted"
#define TAKEN "taken"
#define NOBODY "nobody"
/* An empty zstd frame, as some registries want a layer. */
#define EMPTY_LAYER "\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00"

static char *tag_of(const char *move, const char *which)
{
    return text_format("move-%.32s-%s", text_after(move, "sha256:") ?: move, which);
}

/* `*claimant` stays NULL if the tag is not set. */
static bool read_mark(struct repository *repository, const char *move, const char *which,
                      char **claimant, struct error *error)
{
    auto_free char *tag = tag_of(move, which);
    auto_free char *path = text_format("manifests/%s", tag);
    auto_response struct http_response response = {0};
    if (!repository_send(repository,
                         (struct http_request){.url = path, .accept = MEDIA_OCI_MANIFEST},
                         &response, error))
        return false;
    if (!http_succeeded(&response))
        return response.status == 404 || repository_fail(repository, &response, error);
    json_auto_t *json = NULL;
    const char *name = NULL;
    if (!json_parse(response.body.data, response.body.size, tag, &json, error) ||
        !json_take_apart(json, tag, error, "{s{ss}}", "annotations", NOTE_CLAIMANT, &name))
        return false;
    *claimant = text_copy(name);
    return true;
}

static json_t *put_blob(struct repository *repository, const char *data, size_t size,
                        const char *media_type, struct error *error)
{
    struct descriptor blob = {digest_of(data, size), size};
    return upload_unless_there(repository, &blob.digest,
                               &(struct http_body){.data = data, .size = size}, error)
               ? descriptor_to_json(&blob, media_type)
               : NULL;
}

static bool write_mark(struct repository *repository, const char *move, const char *which,
                       const char *claimant, struct error *error)
{
    json_auto_t *keys = json_object();
    config_add_image_keys(keys);
    auto_free char *config_text = json_canonical(keys);
    json_auto_t *config =
        put_blob(repository, config_text, strlen(config_text), MEDIA_OCI_CONFIG, error);
    json_auto_t *layer =
        config ? put_blob(repository, EMPTY_LAYER, sizeof EMPTY_LAYER - 1, MEDIA_OCI_ZSTD, error)
               : NULL;
    if (!layer)
        return false;
    /* Deleting a manifest takes all of its tags, so no two marks are equal. */
    auto_free char *tag = tag_of(move, which);
    json_auto_t *json = json_pack("{si ss sO s[O] s{ss ss}}", "schemaVersion", 2, "mediaType",
                                  MEDIA_OCI_MANIFEST, "config", config, "layers", layer,
                                  "annotations", NOTE_CLAIMANT, claimant, "vnd.hardtack.mark", tag);
    auto_free char *text = json_canonical(json);
    return repository_put_manifest(repository, tag, MEDIA_OCI_MANIFEST,
                                   &(struct buffer){text, strlen(text)}, error);
}

bool claim_offer(struct repository *repository, const char *move, struct error *error)
{
    return write_mark(repository, move, WANTED, NOBODY, error);
}

bool claim_is_taken(struct repository *repository, const char *move, const char *claimant,
                    bool *is_taken, struct error *error)
{
    auto_free char *taker = NULL;
    bool known = read_mark(repository, move, TAKEN, &taker, error);
    *is_taken = taker && !text_equal(taker, claimant);
    return known;
}

static bool fail_lost(const char *why, struct error *error)
{
    error_set(error, ERROR_FAILURE, "%s", why);
    error->code = EBUSY;
    return fail_hint(
        error,
        "if you are sure that no machine has it, `hardtack resume --take-over` continues it here");
}

bool claim_take(struct repository *repository, const char *move, const char *claimant,
                struct error *error)
{
    auto_free char *offer = NULL;
    auto_free char *taker = NULL;
    auto_free char *last = NULL;
    /* One that comes late writes nothing, and so cannot make the first lose. */
    if (!read_mark(repository, move, WANTED, &offer, error) ||
        !read_mark(repository, move, TAKEN, &taker, error))
        return false;
    if (!offer && !taker)
        return fail_lost("the sandbox is not on offer in this repository; it was copied here, or "
                         "its tags were deleted",
                         error);
    if (!taker && (!write_mark(repository, move, WANTED, claimant, error) ||
                   !read_mark(repository, move, TAKEN, &taker, error) ||
                   (!taker && !write_mark(repository, move, TAKEN, claimant, error))))
        return false;
    if (taker && !text_equal(taker, claimant))
        return fail_lost("the sandbox has been resumed elsewhere", error);
    return read_mark(repository, move, WANTED, &last, error) &&
           (text_equal(last, claimant) ||
            fail_lost("another machine asked for the sandbox at the same moment, and may have it",
                      error));
}

bool claim_seize(struct repository *repository, const char *move, const char *claimant,
                 struct error *error)
{
    return write_mark(repository, move, TAKEN, claimant, error) &&
           write_mark(repository, move, WANTED, claimant, error);
}

static bool fail_held(const char *tag, const char *what, struct error *error)
{
    error_set(error, ERROR_FAILURE, "the tag %s holds %s", tag, what);
    return fail_hint(error, "push to another tag");
}

bool claim_check_resumed(struct repository *repository, const char *tag, const struct part *part,
                         struct error *error)
{
    bool is_taken = false;
    return claim_is_taken(repository, digest_name(&part->manifest.digest).text, NULL, &is_taken,
                          error) &&
           (is_taken || fail_held(tag, "a sandbox that nobody has resumed", error));
}

bool claim_check_tag(struct repository *repository, const char *tag, const char *move,
                     struct error *error)
{
    auto_free char *path = text_format("manifests/%s", tag);
    auto_response struct http_response response = {0};
    struct http_request request = {.url = path,
                                   .accept = MEDIA_OCI_INDEX ", " MEDIA_OCI_MANIFEST
                                                             ", " MEDIA_DOCKER_LIST
                                                             ", " MEDIA_DOCKER_MANIFEST};
    if (!repository_send(repository, request, &response, error))
        return false;
    /* Some registries forbid questions about a repository that the first upload will make. */
    if (!http_succeeded(&response))
        return response.status == 404 || response.status == 403 ||
               repository_fail(repository, &response, error);
    auto_index struct index index = {0};
    auto_error struct error is_other = {0};
    const struct part *part = index_parse(response.body.data, response.body.size, &index, &is_other)
                                  ? moved_find_listed(&index)
                                  : NULL;
    if (!part)
        return fail_held(tag, "something that is not a sandbox", error);
    return text_equal(digest_name(&part->manifest.digest).text, move) ||
           claim_check_resumed(repository, tag, part, error);
}
