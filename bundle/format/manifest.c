#include "bundle/format/manifest.h"

#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/process/environment.h"

#define NOTE_PROFILE "vnd.hardtack.profile."
#define NOTE_SIGNATURE "vnd.hardtack.signature."
#define NOTE_PART "vnd.hardtack.part"
#define NOTE_FORMAT "vnd.hardtack.format"

#define QUOTED(text) #text
#define NUMBER_AS_TEXT(number) QUOTED(number)

/* Far more than a real part has, and few enough to be compared or verified in no time. */
#define PART_NOTES_MAX 256

/* It is parsed whole. This is enough for some 50,000 packages. */
#define PROVENANCE_SIZE_MAX (16 * MIB)

/* A snapshot's config and four recipes, and room for a few packs of each file. */
#define BLOB_LIMIT_MIN 16

static const char *const layer_media_types[] = {
    [LAYER_PACK] = MEDIA_PACK,
    [LAYER_RECIPE] = MEDIA_RECIPE,
    [LAYER_PROVENANCE] = MEDIA_PROVENANCE,
};

json_t *descriptor_to_json(const struct descriptor *descriptor, const char *media_type)
{
    return json_pack("{s:s, s:s, s:I}", "mediaType", media_type, "digest",
                     digest_name(&descriptor->digest).text, "size", (json_int_t)descriptor->size);
}

bool descriptor_from_json(json_t *json, struct descriptor *descriptor, const char **media_type,
                          struct error *error)
{
    const char *digest = NULL;
    json_int_t size = 0;
    if (!json_take_apart(json, "a descriptor", error, "{s:s, s:s, s:I}", "mediaType", media_type,
                         "digest", &digest, "size", &size) ||
        !digest_parse(digest, &descriptor->digest, error))
        return false;
    descriptor->size = (uint64_t)size;
    return descriptor->size <= BLOB_SIZE_MAX ||
           fail(error, "%s is said to have %lld bytes, and the limit is %llu", digest, size,
                (unsigned long long)BLOB_SIZE_MAX);
}

static void add_notes(struct list *notes, const char *prefix, const struct list *pairs)
{
    for (size_t i = 0; i < pairs->count; i++)
        list_add_format(notes, "%s%s", prefix, pairs->items[i]);
}

static json_t *part_to_json(const struct part *part)
{
    auto_list struct list notes = {0};
    pairs_set(&notes, NOTE_PART, part->is_snapshot ? "snapshot" : "portable");
    add_notes(&notes, NOTE_PROFILE, &part->profile);
    add_notes(&notes, NOTE_SIGNATURE, &part->signatures);
    json_t *json = descriptor_to_json(&part->manifest, MEDIA_OCI_MANIFEST);
    json_object_set_new(json, "annotations", json_from_pairs(&notes));
    return json;
}

/* A part of a kind that a later release adds leaves `*is_known` false. */
static bool part_from_json(json_t *json, struct part *part, bool *is_known, struct error *error)
{
    const char *media_type = NULL;
    json_t *annotations = json_object_get(json, "annotations");
    auto_list struct list notes = {0};
    if (json_object_size(annotations) > PART_NOTES_MAX)
        return fail(error, "a part has more than %d annotations", PART_NOTES_MAX);
    if (!descriptor_from_json(json, &part->manifest, &media_type, error) ||
        !json_to_pairs(annotations, "a part's annotations", &notes, error))
        return false;
    if (part->manifest.size > DOCUMENT_SIZE_MAX)
        return fail(error, "a part's manifest is larger than a registry would accept");

    part->is_snapshot = text_equal(pairs_get(&notes, NOTE_PART), "snapshot");
    *is_known = text_equal(media_type, MEDIA_OCI_MANIFEST) &&
                (part->is_snapshot || text_equal(pairs_get(&notes, NOTE_PART), "portable"));
    for (size_t i = 0; i < notes.count; i++) {
        const char *note = notes.items[i];
        if (text_starts_with(note, NOTE_PROFILE))
            list_add(&part->profile, text_after(note, NOTE_PROFILE));
        if (text_starts_with(note, NOTE_SIGNATURE))
            list_add(&part->signatures, text_after(note, NOTE_SIGNATURE));
    }
    return true;
}

void part_clear(struct part *part)
{
    list_clear(&part->profile);
    list_clear(&part->signatures);
}

bool profile_equal(const struct list *first, const struct list *second)
{
    bool equal = first->count == second->count;
    for (size_t i = 0; equal && i < first->count; i++)
        equal = list_contains(second, first->items[i]);
    return equal;
}

static bool parse_document(const void *data, size_t size, const char *what, json_t **json,
                           struct error *error)
{
    if (size > DOCUMENT_SIZE_MAX)
        return fail(error, "%s is larger than a registry would accept", what);
    return json_parse(data, size, what, json, error);
}

static bool check_index_format(json_t *json, struct error *error)
{
    const char *format =
        json_string_value(json_object_get(json_object_get(json, "annotations"), NOTE_FORMAT));
    if (text_equal(format, NUMBER_AS_TEXT(BUNDLE_FORMAT)))
        return true;
    if (format) {
        error_set(error, ERROR_FAILURE, "the bundle has format %.20s, and this release reads %d",
                  format, BUNDLE_FORMAT);
        return fail_hint(error, "use a newer hardtack");
    }
    error_set(error, ERROR_FAILURE, "this is not a hardtack bundle");
    const char *config =
        json_string_value(json_object_get(json_object_get(json, "config"), "mediaType"));
    if (text_equal(config, MEDIA_PORTABLE) || text_equal(config, MEDIA_SNAPSHOT))
        return fail_hint(error,
                         "it is one part of a bundle; copy them all, as with `skopeo copy --all`");
    return fail_hint(error, "to make one from a container image, name it in a template's `from`");
}

bool index_parse(const void *data, size_t size, struct index *index, struct error *error)
{
    json_auto_t *json = NULL;
    if (!parse_document(data, size, "the index", &json, error) || !check_index_format(json, error))
        return false;
    json_t *manifests = json_object_get(json, "manifests");
    if (json_array_size(manifests) > INDEX_PARTS_MAX)
        return fail(error, "the index lists more than %d parts", INDEX_PARTS_MAX);
    for (size_t i = 0; i < json_array_size(manifests); i++) {
        auto_part struct part part = {0};
        bool is_known = false;
        if (!part_from_json(json_array_get(manifests, i), &part, &is_known, error))
            return fail_context(error, "in the index");
        if (!is_known)
            continue;
        if (part.is_snapshot != (index->part_count > 0))
            return fail(error, "the index must list one boot image, and list it first");
        index_add(index, &part);
    }
    return index->part_count > 0 || fail(error, "the index lists no boot image");
}

char *index_encode(const struct index *index)
{
    json_t *manifests = json_array();
    for (size_t i = 0; i < index->part_count; i++)
        json_array_append_new(manifests, part_to_json(&index->parts[i]));
    json_auto_t *json =
        json_pack("{s:i, s:s, s:s, s:o, s:{s:s}}", "schemaVersion", 2, "mediaType", MEDIA_OCI_INDEX,
                  "artifactType", MEDIA_BUNDLE, "manifests", manifests, "annotations", NOTE_FORMAT,
                  NUMBER_AS_TEXT(BUNDLE_FORMAT));
    return json_canonical(json);
}

void index_add(struct index *index, const struct part *part)
{
    struct part *copy = ARRAY_APPEND(index->parts, index->part_count);
    *copy = (struct part){.manifest = part->manifest, .is_snapshot = part->is_snapshot};
    list_extend(&copy->profile, &part->profile);
    list_extend(&copy->signatures, &part->signatures);
}

struct part *index_counterpart(const struct index *index, const struct part *part)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].is_snapshot == part->is_snapshot &&
            profile_equal(&index->parts[i].profile, &part->profile))
            return &index->parts[i];
    }
    return NULL;
}

void index_merge(struct index *index, const struct part *part, bool may_add)
{
    struct part *ours = index_counterpart(index, part);
    if (!ours && may_add && index->part_count < INDEX_PARTS_MAX)
        index_add(index, part);
    else if (ours && digest_equal(&ours->manifest.digest, &part->manifest.digest))
        pairs_merge(&ours->signatures, &part->signatures);
}

void index_clear(struct index *index)
{
    for (size_t i = 0; i < index->part_count; i++)
        part_clear(&index->parts[i]);
    free(index->parts);
    *index = (struct index){0};
}

static bool add_layer(json_t *json, struct manifest *manifest, struct error *error)
{
    struct layer *layer = ARRAY_APPEND(manifest->layers, manifest->layer_count);
    const char *media_type = NULL;
    if (!descriptor_from_json(json, &layer->blob, &media_type, error))
        return false;
    for (layer->kind = 0; layer->kind < LAYER_OTHER; layer->kind++) {
        if (text_equal(media_type, layer_media_types[layer->kind]))
            break;
    }
    return layer->kind != LAYER_PROVENANCE || layer->blob.size <= PROVENANCE_SIZE_MAX ||
           fail(error, "the provenance has more than %d MiB", (int)(PROVENANCE_SIZE_MAX / MIB));
}

bool manifest_parse(const void *data, size_t size, struct manifest *manifest, struct error *error)
{
    json_auto_t *json = NULL;
    const char *media_type = NULL;
    if (!parse_document(data, size, "the manifest", &json, error) ||
        !descriptor_from_json(json_object_get(json, "config"), &manifest->config, &media_type,
                              error))
        return false;
    manifest->is_snapshot = text_equal(media_type, MEDIA_SNAPSHOT);
    if (!manifest->is_snapshot && !text_equal(media_type, MEDIA_PORTABLE))
        return fail(error, "a manifest of type '%.100s' is no part of a bundle", media_type);
    if (manifest->config.size > DOCUMENT_SIZE_MAX)
        return fail(error, "the manifest's config is larger than a registry would accept");
    json_t *layers = json_object_get(json, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        if (!add_layer(json_array_get(layers, i), manifest, error))
            return fail_context(error, "in the manifest");
    }
    return true;
}

char *manifest_encode(const struct manifest *manifest)
{
    json_t *layers = json_array();
    for (size_t i = 0; i < manifest->layer_count; i++) {
        const struct layer *layer = &manifest->layers[i];
        const char *media_type =
            layer->kind < LAYER_OTHER ? layer_media_types[layer->kind] : "application/octet-stream";
        json_array_append_new(layers, descriptor_to_json(&layer->blob, media_type));
    }
    json_t *config = descriptor_to_json(&manifest->config,
                                        manifest->is_snapshot ? MEDIA_SNAPSHOT : MEDIA_PORTABLE);
    json_auto_t *json = json_pack("{s:i, s:s, s:o, s:o}", "schemaVersion", 2, "mediaType",
                                  MEDIA_OCI_MANIFEST, "config", config, "layers", layers);
    return json_canonical(json);
}

void manifest_list_blobs(const struct manifest *manifest, struct digests *blobs)
{
    digests_add(blobs, &manifest->config.digest);
    for (size_t i = 0; i < manifest->layer_count; i++)
        digests_add(blobs, &manifest->layers[i].blob.digest);
}

bool manifest_blob_limit(uint64_t *limit, struct error *error)
{
    const char *text = environment_value(BLOB_LIMIT_VARIABLE);
    *limit = 0;
    return !text || parse_number(text, BLOB_LIMIT_MIN, UINT32_MAX, limit, error) ||
           fail_context(error, BLOB_LIMIT_VARIABLE);
}

void manifest_clear(struct manifest *manifest)
{
    free(manifest->layers);
    *manifest = (struct manifest){0};
}
