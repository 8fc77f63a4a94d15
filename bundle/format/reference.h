/* The names of bundles: name[:tag], host/name[:tag|@digest], or a digest. */
#pragma once

#include "common/base/digest.h"

/* The distribution specification's limits. */
#define REFERENCE_NAME_MAX 255
#define REFERENCE_TAG_MAX 128

struct reference {
    char *host; /* with its port; NULL unless the first component has . or : or is localhost */
    char *name; /* NULL for a bare digest */
    char *tag;  /* "latest" if neither a tag nor a digest was given; NULL beside a digest */
    bool has_digest;
    struct digest digest;
};

/* A malformed reference is ERROR_USAGE. */
bool reference_parse(const char *text, struct reference *reference, struct error *error);
/* The one spelling of a reference. */
char *reference_text(const struct reference *reference) __attribute__((returns_nonnull));
void reference_clear(struct reference *reference);
#define auto_reference CLEANUP(reference_clear)

/* Whether the reference names a registry. */
bool reference_is_remote(const char *reference);
