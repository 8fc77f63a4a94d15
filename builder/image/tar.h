/* What the reader and the writer of layers agree on. */
#pragma once

#include "bundle/archive/tar.h"
#include "common/base/memory.h"

/* libarchive holds one entry's headers in memory, at up to 16 times their size. */
#define TAR_HEADERS_MAX (8 * MIB)

#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_NAME ".wh..wh..opq"
/* An entry with this xattr is a file whose path only looks like a whiteout. */
#define LITERAL_XATTR "hardtack.literal"
