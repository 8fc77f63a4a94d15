/*
 * Plain HTTP and HTTPS downloads, with redirects, retries, resuming, and the host's proxies and
 * certificate authorities. Any thread may call these, and connections stay open between calls.
 * A 404 or 410 is ERROR_NOT_FOUND. A password in a URL is used, and never shown.
 */
#pragma once

#include "bundle/store/store.h"
#include "common/base/buffer.h"
#include "common/process/progress.h"

struct download {
    const char *url;
    const struct digest *digest; /* checked unless NULL */
    uint64_t limit;              /* more bytes than this is an error; 0 is DOWNLOAD_SIZE_MAX */
    const char *accept;          /* the Accept header; may be NULL */
    const char *proxy;           /* NULL obeys https_proxy, no_proxy and the like; "" is none */
    const char *ca_file;         /* more authorities to trust; may be NULL */
    struct task *task;           /* advanced by each byte; may be NULL */
};

/* Far above any package or kernel, and still short of filling a disk. */
#define DOWNLOAD_SIZE_MAX (UINT64_C(16) << 30)

bool download_to_buffer(const struct download *download, struct buffer *contents,
                        struct error *error);

/* Fills an empty file. `digest`, unless NULL, takes the digest of what came. */
bool download_to_fd(const struct download *download, int fd, struct digest *digest,
                    struct error *error);
