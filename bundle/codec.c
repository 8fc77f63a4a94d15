#include "bundle/codec.h"

char *codec_blocks(struct codec *codec, uint64_t blocks)
{
    codec->plain.size = 0;
    char *data = buffer_reserve(&codec->plain, blocks * BLOCK_BYTES);
    buffer_commit(&codec->plain, blocks * BLOCK_BYTES);
    return data;
}

enum chunk_filter codec_choose_filter(const struct codec *codec)
{
    (void)codec;
    return FILTER_NONE;
}

bool codec_compress(struct codec *codec, enum chunk_filter filter, int level, struct error *error)
{
    (void)filter;
    if (!codec->compressor && !(codec->compressor = ZSTD_createCCtx()))
        return fail(error, "there is no memory to compress with");
    size_t room = ZSTD_compressBound(codec->plain.size);
    codec->frame.size = 0;
    size_t size = ZSTD_compressCCtx(codec->compressor, buffer_reserve(&codec->frame, room), room,
                                    codec->plain.data, codec->plain.size, level);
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
        struct digest digest = digest_of(blocks, size);
        if (digest_equal(&digest, &chunk->plain))
            return true;
    }
    return fail(error, "the chunk %s does not hold what its recipe says",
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
