#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* The standard alphabet, with padding. */
char *base64_encode(const void *data, size_t size) __attribute__((returns_nonnull));
/* Adds the bytes. Either alphabet will do, padded or not, as protobuf's JSON allows. */
bool base64_decode(const char *text, struct buffer *bytes, struct error *error);
