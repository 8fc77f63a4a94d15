/*
 * A blob goes in one PUT, which is the form that registries agree on. It goes in pieces only to a
 * server that refuses a body of that size.
 */
#include "bundle/registry/upload.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/text.h"

#define OCTET_STREAM "application/octet-stream"
#define SESSIONS_MAX 4

/* The smallest piece that S3 takes, the default limit of nginx, and a last resort. */
static const uint64_t piece_sizes[] = {5 * MIB, MIB, 256 * KIB};

struct upload {
    struct repository *repository;
    const struct digest *digest;
    const struct http_body *body;
    uint64_t piece_size; /* 0 is all at once */
    bool may_mount;
    bool mounted;
    struct url location; /* of the session; every answer may move it */
    long status;         /* of the latest answer */
};

static bool follow_location(struct upload *upload, const struct http_response *response,
                            struct error *error)
{
    const char *location = pairs_get(&response->headers, "location");
    if (!location)
        return upload->location.text ||
               fail(error, "%s did not say where to upload", response->url.shown);
    url_clear(&upload->location);
    if (!url_parse(location, &response->url, &upload->location, error))
        return fail_context(error, "reading where to upload");

    /* A registry behind a proxy that ends TLS often does not know that it has any. */
    const struct url *origin = &upload->repository->origin;
    if (!origin->secure || upload->location.secure || url_plain_is_asked_for(&upload->location))
        return true;
    auto_free char *secure = text_format("https%s", text_after(upload->location.text, "http"));
    url_clear(&upload->location);
    return url_parse(secure, NULL, &upload->location, error);
}

static bool step(struct upload *upload, struct http_request request, struct http_response *response,
                 struct error *error)
{
    bool answered = repository_send(upload->repository, request, response, error);
    upload->status = answered ? response->status : 0;
    return answered &&
           (http_succeeded(response) || repository_fail(upload->repository, response, error));
}

static bool open_session(struct upload *upload, struct error *error)
{
    auto_free char *path = upload->may_mount ? text_format("blobs/uploads/?mount=%s&from=%s",
                                                           digest_name(upload->digest).text,
                                                           upload->repository->mount_from)
                                             : text_copy("blobs/uploads/");
    auto_response struct http_response response = {0};
    url_clear(&upload->location);
    if (!step(upload, (struct http_request){"POST", path}, &response, error))
        return false;
    upload->mounted = upload->may_mount && response.status == 201;
    const char *least = pairs_get(&response.headers, "oci-chunk-min-length");
    if (least && upload->piece_size > 0)
        upload->piece_size = larger(upload->piece_size, strtoull(least, NULL, 10));
    return upload->mounted || follow_location(upload, &response, error);
}

static bool send_pieces(struct upload *upload, struct error *error)
{
    for (uint64_t done = 0; done < upload->body->size;) {
        struct http_body piece = *upload->body;
        piece.offset += done;
        piece.size = smaller(upload->piece_size, piece.size - done);
        auto_free char *range =
            text_format("Content-Range: %" PRIu64 "-%" PRIu64, done, done + piece.size - 1);
        struct http_request request = {"PATCH", upload->location.text, .content_type = OCTET_STREAM,
                                       .body = &piece, .extra_header = range};
        auto_response struct http_response response = {0};
        if (!step(upload, request, &response, error) || !follow_location(upload, &response, error))
            return false;
        done += piece.size;
    }
    return true;
}

static bool close_session(struct upload *upload, struct error *error)
{
    const char *location = upload->location.text;
    auto_free char *url = text_format("%s%cdigest=%s", location, strchr(location, '?') ? '&' : '?',
                                      digest_name(upload->digest).text);
    struct http_request request = {"PUT", url, .content_type = OCTET_STREAM};
    request.body = upload->piece_size > 0 ? NULL : upload->body;
    auto_response struct http_response response = {0};
    return step(upload, request, &response, error);
}

/* Changes whatever may have caused the failure, and says whether to try a new session. */
static bool adapt(struct upload *upload)
{
    if (upload->status == 413) {
        uint64_t refused = upload->piece_size ? upload->piece_size : upload->body->size;
        for (size_t i = 0; i < COUNT_OF(piece_sizes); i++) {
            upload->piece_size = piece_sizes[i];
            if (upload->piece_size < refused)
                return true;
        }
        return false;
    }
    if (!upload->location.text) {
        bool tried_to_mount = upload->may_mount && upload->status != 0;
        upload->may_mount = false;
        return tried_to_mount;
    }
    /* A request that broke off leaves its session in a state that the repeated one does not fit. */
    return upload->status == 400 || upload->status == 404 || upload->status == 416;
}

bool upload_blob(struct repository *repository, const struct digest *digest,
                 const struct http_body *body, bool *mounted, struct error *error)
{
    struct upload upload = {repository, digest, body, .may_mount = repository->mount_from};
    bool stored = false;
    for (int session = 1;; session++) {
        stored = open_session(&upload, error) &&
                 (upload.mounted || ((upload.piece_size == 0 || send_pieces(&upload, error)) &&
                                     close_session(&upload, error)));
        if (stored || session == SESSIONS_MAX || !adapt(&upload))
            break;
        error_clear(error);
    }
    url_clear(&upload.location);
    *mounted = upload.mounted;
    if (!stored)
        error->kind = ERROR_FAILURE;
    return stored;
}

bool upload_unless_there(struct repository *repository, const struct digest *digest,
                         const struct http_body *body, struct error *error)
{
    bool has = false;
    bool mounted = false;
    return repository_has(repository, "blobs", digest, &has, error) &&
           (has || upload_blob(repository, digest, body, &mounted, error));
}
