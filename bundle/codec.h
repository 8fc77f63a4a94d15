/* A chunk's blocks to and from its zstd frame. */
#pragma once

#include <zstd.h>

#include "bundle/recipe.h"

/* One for each thread. A zeroed codec is ready. */
struct codec {
    struct buffer plain;
    struct buffer frame;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

/* Makes `plain` as long as this many blocks, for the caller to fill. */
char *codec_blocks(struct codec *codec, uint64_t blocks) __attribute__((returns_nonnull));

/* The filter that suits what is in `plain`. */
enum chunk_filter codec_choose_filter(const struct codec *codec);
/* Fills `frame` from `plain`, which it spoils. */
bool codec_compress(struct codec *codec, enum chunk_filter filter, int level, struct error *error);
/* Fills `plain` from `frame`, and checks it against the chunk's digest. */
bool codec_expand(struct codec *codec, const struct recipe_chunk *chunk, struct error *error);

void codec_clear(struct codec *codec);
#define auto_codec CLEANUP(codec_clear)
