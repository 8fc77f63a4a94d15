#include "bundle/writer/chunker.h"

#include <string.h>

#include "bundle/format/codec.h"
#include "bundle/format/scan.h"
#include "bundle/store/layout.h"
#include "common/process/parallel.h"

/* Chunks of about 512 KiB: smaller ones compress worse, and larger ones make edits cost more. */
#define CHUNK_REACH 64
#define CHUNK_BLOCKS_LONGEST 512

/* A disk has one chunk in each pack until that would give a manifest more layers than this. */
#define PACKS_WANTED_MAX 900
#define OTHER_PACK_REACH 4
/* A snapshot has the most. */
#define PART_FILES_MAX 4

struct chunking {
    struct transaction *transaction;
    int fd;
    struct recipe *recipe;
    struct codec codecs[WORKERS_MAX];
};

static void cut_chunks(const struct scan *scan, struct recipe *recipe)
{
    for (uint64_t position = 0, blocks = 0; position < scan->extents.blocks; position += blocks) {
        blocks = cut_length(scan->marks, scan->extents.blocks, position, CHUNK_REACH,
                            CHUNK_BLOCKS_LONGEST);
        *ARRAY_APPEND(recipe->chunks, recipe->chunk_count) =
            (struct recipe_chunk){.position = position, .blocks = blocks};
    }
}

static bool store_chunk(void *context, size_t number, size_t worker, struct error *error)
{
    struct chunking *chunking = context;
    struct store *store = transaction_store(chunking->transaction);
    struct codec *codec = &chunking->codecs[worker];
    struct recipe_chunk *chunk = &chunking->recipe->chunks[number];
    char *blocks = codec_blocks(codec, chunk->blocks);
    if (!stream_read(chunking->fd, &chunking->recipe->extents, chunk->position, chunk->blocks,
                     blocks))
        return fail_errno(error, "cannot read a file to store it");
    chunk->plain = digest_of(blocks, codec->plain.size);
    chunk->filter = CODEC_FILTER;

    /* Only this code makes such links, so a bundle's bytes never depend on what was pulled. */
    struct digest key = codec_key(&chunk->plain);
    struct entry_path link = entry_path(FOLDER_FRAMES, &key);
    auto_error struct error lacking = {0};
    codec->frame.size = 0;
    if (blob_link_read(store, link.text, &chunk->blob.digest) &&
        transaction_read(chunking->transaction, &chunk->blob.digest, &codec->frame, &lacking)) {
        chunk->blob.size = codec->frame.size;
        return true;
    }
    if (!codec_compress(codec, error) || !transaction_put(chunking->transaction, codec->frame.data,
                                                          codec->frame.size, &chunk->blob, error))
        return false;
    return blob_link_make(store, link.text, &chunk->blob.digest) || fail_store_write(store, error);
}

static void cut_packs_at(struct recipe *recipe, const uint64_t *marks, size_t reach)
{
    free(take_pointer(recipe->packs));
    recipe->pack_count = 0;
    for (size_t next = 0; next < recipe->chunk_count;) {
        struct recipe_pack *pack = ARRAY_APPEND(recipe->packs, recipe->pack_count);
        pack->first_chunk = next;
        size_t end = next + cut_length(marks, recipe->chunk_count, next, reach, 8 * reach + 1);
        while (next < end && pack->blob.size + recipe->chunks[next].blob.size <= PACK_SIZE_MAX)
            pack->blob.size += recipe->chunks[next++].blob.size;
        pack->chunk_count = next - pack->first_chunk;
    }
}

/* The disk comes last, and takes what is left beside its recipe and the config. */
static size_t packs_allowed(const struct manifest *manifest, enum content_kind kind)
{
    if (manifest->blob_limit == 0)
        return SIZE_MAX;
    if (kind == CONTENT_DISK)
        return manifest->blob_limit - smaller(manifest->blob_limit, manifest->layer_count + 2);
    return (manifest->blob_limit - 1) / PART_FILES_MAX - 1;
}

/* The reach doubles as a file grows, so that its packs keep their bounds from one size to the next.
 */
static void cut_packs(struct recipe *recipe, enum content_kind kind, size_t allowed)
{
    size_t reach = kind == CONTENT_DISK ? 0 : OTHER_PACK_REACH;
    while (recipe->chunk_count / (2 * reach + 1) > PACKS_WANTED_MAX)
        reach = larger(1, 2 * reach);
    auto_free uint64_t *marks = allocate_array(recipe->chunk_count + 1, sizeof *marks);
    for (size_t i = 0; i < recipe->chunk_count; i++)
        memcpy(&marks[i], recipe->chunks[i].plain.bytes, sizeof *marks);

    cut_packs_at(recipe, marks, reach);
    while (recipe->pack_count > allowed && reach < recipe->chunk_count) {
        reach = larger(1, 2 * reach);
        cut_packs_at(recipe, marks, reach);
    }
}

static bool name_pack(void *context, size_t number, size_t worker, struct error *error)
{
    struct chunking *chunking = context;
    struct recipe_pack *pack = &chunking->recipe->packs[number];
    const struct recipe_chunk *chunks = &chunking->recipe->chunks[pack->first_chunk];
    pack->blob.digest = chunks[0].blob.digest;
    if (pack->chunk_count == 1)
        return true;

    struct buffer *frame = &chunking->codecs[worker].frame;
    auto_hasher struct hasher *hasher = hasher_new();
    for (size_t i = 0; i < pack->chunk_count; i++) {
        frame->size = 0;
        if (!transaction_read(chunking->transaction, &chunks[i].blob.digest, frame, error))
            return false;
        hasher_add(hasher, frame->data, frame->size);
    }
    pack->blob.digest = hasher_finish(hasher);
    return true;
}

static void add_layers(struct manifest *manifest, const struct descriptor *recipe_blob,
                       const struct recipe *recipe)
{
    auto_digests struct digests listed = {0};
    for (size_t i = 0; i < manifest->layer_count; i++)
        digests_add(&listed, &manifest->layers[i].blob.digest);
    if (digests_add(&listed, &recipe_blob->digest))
        *ARRAY_APPEND(manifest->layers, manifest->layer_count) =
            (struct layer){*recipe_blob, LAYER_RECIPE};
    for (size_t i = 0; i < recipe->pack_count; i++) {
        if (digests_add(&listed, &recipe->packs[i].blob.digest))
            *ARRAY_APPEND(manifest->layers, manifest->layer_count) =
                (struct layer){recipe->packs[i].blob, LAYER_PACK};
    }
}

bool content_store(struct transaction *transaction, int fd, enum content_kind kind,
                   struct manifest *manifest, struct content *content, struct error *error)
{
    auto_scan struct scan scan = {0};
    if (!scan_file(fd, &scan, error))
        return false;
    auto_recipe struct recipe recipe = {.size = scan.size, .extents = scan.extents};
    cut_chunks(&scan, &recipe);
    scan.extents = (struct extents){0};

    struct chunking chunking = {.transaction = transaction, .fd = fd, .recipe = &recipe};
    bool stored = workers_run(recipe.chunk_count, store_chunk, &chunking, error);
    if (stored) {
        cut_packs(&recipe, kind, packs_allowed(manifest, kind));
        stored = workers_run(recipe.pack_count, name_pack, &chunking, error);
    }
    for (size_t i = 0; i < WORKERS_MAX; i++)
        codec_clear(&chunking.codecs[i]);
    if (!stored)
        return false;

    auto_buffer struct buffer bytes = {0};
    struct descriptor blob;
    recipe_encode(&recipe, &bytes);
    if (!transaction_put(transaction, bytes.data, bytes.size, &blob, error))
        return false;
    add_layers(manifest, &blob, &recipe);
    *content = (struct content){.recipe = blob.digest, .size = recipe.size};
    return true;
}
