#include "bundle/format/codec.h"

#include "bundle/format/x86_filter.h"

/* On a Debian root, level 6 saves another 6% and takes three times as long. */
#define LEVEL 3
#define SHORTEST_MATCH 4

char *codec_blocks(struct codec *codec, uint64_t blocks)
{
    codec->plain.size = 0;
    char *data = buffer_reserve(&codec->plain, blocks * BLOCK_BYTES);
    buffer_commit(&codec->plain, blocks * BLOCK_BYTES);
    return data;
}

struct digest codec_key(const struct digest *plain)
{
    auto_hasher struct hasher *hasher = hasher_new();
    hasher_add(hasher, plain->bytes, DIGEST_SIZE);
    hasher_add_number(hasher, CODEC_FILTER);
    hasher_add_number(hasher, LEVEL);
    hasher_add_number(hasher, SHORTEST_MATCH);
    hasher_add_number(hasher, ZSTD_versionNumber());
    return hasher_finish(hasher);
}

bool codec_compress(struct codec *codec, struct error *error)
{
    if (!codec->compressor && !(codec->compressor = ZSTD_createCCtx()))
        return fail(error, "there is no memory to compress with");
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_minMatch, SHORTEST_MATCH);
    x86_filter_apply(codec->plain.data, codec->plain.size);
    size_t room = ZSTD_compressBound(codec->plain.size);
    codec->frame.size = 0;
    size_t size = ZSTD_compress2(codec->compressor, buffer_reserve(&codec->frame, room), room,
                                 codec->plain.data, codec->plain.size);
    if (ZSTD_isError(size))
        return fail(error, "cannot compress a chunk: %s", ZSTD_getErrorName(size));
    buffer_commit(&codec->frame, size);
    return true;
}

bool codec_expand(struct codec *codec, const struct recipe_chunk *chunk, struct error *error)
{
    if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
        return fail(error, "there is no memory to decompress with");
    char *blocks = codec_blocks(codec, chunk->blocks);
    size_t size = ZSTD_decompressDCtx(codec->decompressor, blocks, codec->plain.size,
                                      codec->frame.data, codec->frame.size);
    if (size == codec->plain.size) {
        if (chunk->filter == FILTER_X86)
            x86_filter_undo(blocks, size);
        struct digest digest = digest_of(blocks, size);
        if (digest_equal(&digest, &chunk->plain))
            return true;
    }
    return fail(error, "the chunk %s does not hold what its chunk list says",
                digest_name(&chunk->blob.digest).text);
}

void codec_clear(struct codec *codec)
{
    buffer_clear(&codec->plain);
    buffer_clear(&codec->frame);
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    *codec = (struct codec){0};
}
