#include "bundle/registry/push.h"

#include "bundle/registry/claim.h"
#include "bundle/registry/fetch.h"
#include "bundle/registry/send.h"
#include "bundle/registry/sightings.h"
#include "bundle/store/layout.h"
#include "bundle/store/transaction.h"
#include "bundle/writer/moved.h"
#include "common/base/text.h"

/*
 * What the tag points at now. It is empty where that is nothing, or no bundle. Unless `must_know`,
 * it is also empty where the registry will not say.
 */
static bool read_published(struct repository *repository, const struct reference *remote,
                           bool must_know, struct index *published, struct error *error)
{
    auto_free char *path = text_format("manifests/%s", remote->tag);
    auto_response struct http_response response = {0};
    struct http_request request = {.url = path, .accept = MEDIA_OCI_INDEX};
    if (!repository_send(repository, request, &response, error))
        return false;
    if (must_know && !http_succeeded(&response) && response.status != 404)
        return repository_fail(repository, &response, error);
    auto_error struct error ignored = {0};
    if (http_succeeded(&response) &&
        !index_parse(response.body.data, response.body.size, published, &ignored))
        index_clear(published);
    return true;
}

static void learn_blobs(struct repository *repository, const struct part *part,
                        struct digests *known)
{
    auto_error struct error ignored = {0};
    auto_buffer struct buffer text = {0};
    auto_manifest struct manifest manifest = {0};
    if (repository_get_manifest(repository, NULL, &part->manifest.digest, &text, &ignored) &&
        manifest_parse(text.data, text.size, &manifest, &ignored))
        manifest_list_blobs(&manifest, known);
}

/*
 * Copies a snapshot that was never pulled from where the bundle came from. It passes through a
 * store of its own: the pull may have refused it, and `run` and `sign` take all that the user's
 * has.
 */
static bool relay_snapshot(struct send send, const struct push *push, const struct index *index,
                           size_t place, struct error *error)
{
    auto_scratch struct scratch scratch = {0};
    auto_store struct store *passage = NULL;
    auto_repository struct repository *source = NULL;
    auto_transaction struct transaction *transaction = NULL;
    if (!store_scratch(send.store, &scratch, error) ||
        !store_open_at(scratch.path, &passage, error) ||
        !repository_open(push->source, ACCESS_PULL, &source, error) ||
        !transaction_begin(passage, &transaction, error))
        return false;
    auto_free bool *wanted = allocate_array(index->part_count, sizeof *wanted);
    wanted[place] = true;
    struct traffic uncounted = {0};
    struct fetch fetch = {passage, transaction, source, &uncounted,
                          "Pulling another host's snapshot"};
    auto_close int lock = -1;
    send.store = passage;
    return fetch_parts(&fetch, index, wanted, error) &&
           transaction_settle(transaction, &lock, error) &&
           send_part(&send, &index->parts[place], error);
}

static bool count_spared(const struct send *send, const struct part *part, struct error *error)
{
    auto_buffer struct buffer text = {0};
    auto_manifest struct manifest manifest = {0};
    if (!blob_read(send->store, &part->manifest.digest, &text, error) ||
        !manifest_parse(text.data, text.size, &manifest, error))
        return false;
    send->traffic->spared_bytes += text.size + manifest.config.size;
    for (size_t i = 0; i < manifest.layer_count; i++)
        send->traffic->spared_bytes += manifest.layers[i].blob.size;
    return true;
}

/* Makes sure that the repository has the part, or clears `*is_there` if it can be had nowhere. */
static bool provide_part(struct send send, const struct push *push, const struct index *index,
                         size_t place, const struct index *published, bool *is_there,
                         struct error *error)
{
    const struct part *part = &index->parts[place];
    if (!repository_has(send.repository, "manifests", &part->manifest.digest, is_there, error))
        return false;
    bool is_held = !part->is_snapshot || bundle_find_snapshot(push->bundle, &part->manifest.digest);
    if (*is_there)
        return !is_held || count_spared(&send, part, error);
    if (!is_held && !push->source)
        return true;
    auto_digests struct digests known = {0};
    const struct part *earlier = index_counterpart(published, part);
    if (earlier)
        learn_blobs(send.repository, earlier, &known);
    send.known = &known;
    *is_there = true;
    return is_held ? send_part(&send, part, error)
                   : relay_snapshot(send, push, index, place, error);
}

static bool is_same_disk(const struct index *index, const struct index *published)
{
    return published->part_count > 0 &&
           digest_equal(&index->parts[0].manifest.digest, &published->parts[0].manifest.digest);
}

static void warn_of_dropped(const struct index *index, const struct index *published)
{
    size_t dropped = 0;
    for (size_t i = 0; i < published->part_count; i++)
        dropped += !index_counterpart(index, &published->parts[i]);
    if (dropped > 0)
        progress_note("note: the tag loses %zu snapshot%s of this disk; --merge would keep them",
                      dropped, dropped == 1 ? "" : "s");
}

/* Replaces `text` if `complete` says anything else than `original`, whose bytes it holds. */
static void encode_if_changed(const struct index *original, const struct index *complete,
                              struct buffer *text)
{
    auto_free char *before = index_encode(original);
    auto_free char *after = index_encode(complete);
    if (text_equal(before, after))
        return;
    buffer_clear(text);
    buffer_add_text(text, after);
}

static bool push_index(struct send send, const struct push *push, struct buffer *text,
                       struct error *error)
{
    auto_index struct index index = {0};
    auto_index struct index published = {0};
    if (!index_parse(text->data, text->size, &index, error) ||
        !read_published(send.repository, push->remote, false, &published, error))
        return false;
    const struct part *move = published.part_count > 0 ? moved_find_listed(&published) : NULL;
    if (move && !push->leaves_tag &&
        !claim_check_resumed(send.repository, push->remote->tag, move, error))
        return false;

    auto_index struct index complete = {0};
    for (size_t i = 0; i < index.part_count; i++) {
        bool is_there = false;
        if (!provide_part(send, push, &index, i, &published, &is_there, error))
            return false;
        if (is_there)
            index_add(&complete, &index.parts[i]);
        else
            progress_note("warning: a snapshot that was never pulled is left out, which changes "
                          "the digest; `hardtack pull --all-snapshots` fetches it");
    }

    if (push->leaves_tag)
        return true;
    /* Another host may have pushed meanwhile, so a merge looks again at the last moment. */
    if (push->merge) {
        index_clear(&published);
        if (!read_published(send.repository, push->remote, true, &published, error))
            return false;
    }
    bool same_disk = is_same_disk(&complete, &published);
    /* A merge takes over other hosts' snapshots, and others' signatures on shared parts. */
    for (size_t i = 0; same_disk && push->merge && i < published.part_count; i++)
        index_merge(&complete, &published.parts[i], true);
    if (same_disk && !push->merge)
        warn_of_dropped(&complete, &published);
    encode_if_changed(&index, &complete, text);
    return repository_put_manifest(send.repository, push->remote->tag, MEDIA_OCI_INDEX, text,
                                   error);
}

bool registry_push(struct store *store, const struct push *push, struct digest *pushed,
                   struct traffic *traffic, struct error *error)
{
    auto_free char *name = reference_text(push->remote);
    auto_repository struct repository *repository = NULL;
    auto_buffer struct buffer text = {0};
    if (!blob_read(store, &push->bundle->digest, &text, error) ||
        !repository_open(push->remote, ACCESS_PUSH, &repository, error))
        return fail_context(error, "pushing to %s", name);
    sighting_choose_mount(store, repository, &push->bundle->portable.digest);
    if (!push_index((struct send){store, repository, .traffic = traffic}, push, &text, error))
        return fail_context(error, "pushing to %s", name);
    sighting_note(store, repository, &push->bundle->portable.digest);
    *pushed = digest_of(text.data, text.size);
    return true;
}
