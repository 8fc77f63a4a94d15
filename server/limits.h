/* What the operator allows. Beyond these, the answer is 429 or 413. */
#pragma once

#include "common/base/memory.h"

struct limits {
    uint64_t sandboxes;   /* running or paused */
    uint64_t memory;      /* the machines' sizes, of those that run */
    uint64_t connections; /* requests under way at once */
    uint64_t upload;      /* bytes of one file upload, build context or request to a port */
    uint64_t builds;      /* at once */
};

struct limits limits_default(void);

/* For a body that is read whole: JSON, or a command's input in base64. */
#define BODY_MAX (16 * MIB)
