/* A chunk's blocks to and from its zstd frame. */
#pragma once

#include <zstd.h>

#include "bundle/format/recipe.h"

/* One for each thread. A zeroed codec is ready. */
struct codec {
    struct buffer plain;
    struct buffer frame;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

/* Makes `plain` as long as this many blocks, for the caller to fill. */
char *codec_blocks(struct codec *codec, uint64_t blocks) __attribute__((returns_nonnull));

/* Fills `frame` from `plain`, which it spoils, with this filter. */
#define CODEC_FILTER FILTER_X86
bool codec_compress(struct codec *codec, struct error *error);
/* Stands for all that decides which frame a chunk with this digest is compressed to. */
struct digest codec_key(const struct digest *plain);

/* Fills `plain` from `frame`, and checks it against the chunk's digest. */
bool codec_expand(struct codec *codec, const struct recipe_chunk *chunk, struct error *error);

void codec_clear(struct codec *codec);
#define auto_codec CLEANUP(codec_clear)
