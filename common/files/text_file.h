/*
 * The one reader of the text files that people write. They come as UTF-8, or as UTF-16 or UTF-32
 * with a byte order mark, and with any line ends. They leave with no mark, no NUL, and \n alone.
 * Other bytes pass as they are, since a comment may hold any.
 */
#pragma once

#include "common/files/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Adds the file's text to `text`. A missing file leaves ENOENT in `error->code`. */
bool text_file_read(int at, const char *path, size_t limit, struct buffer *text,
                    struct error *error);

/* The same for bytes at hand. On failure, `text` ends where the fault is, and the code is EILSEQ.
 */
bool text_decode(const char *name, const void *data, size_t size, struct buffer *text,
                 struct error *error);
