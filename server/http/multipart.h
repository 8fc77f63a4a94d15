/*
 * multipart/form-data, a piece at a time. libmicrohttpd's reader will not do: it tells neither
 * where a part ends nor whether it ended. Here one is whole once the next begins, or the form has
 * finished.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct part_visitor {
    void *context;
    /* `filename` may be NULL. */
    bool (*begin)(void *context, const char *name, const char *filename, struct error *error);
    bool (*write)(void *context, const char *data, size_t size, struct error *error);
};

struct multipart {
    struct part_visitor visitor;
    struct buffer delimiter;
    struct buffer pending;
    enum {
        MULTIPART_PREAMBLE,
        MULTIPART_HEADERS,
        MULTIPART_CONTENT,
        MULTIPART_EPILOGUE
    } state;
};

bool multipart_begin(const char *content_type, struct part_visitor visitor, struct multipart *form,
                     struct error *error);
bool multipart_add(struct multipart *form, const char *data, size_t size, struct error *error);
bool multipart_finish(struct multipart *form, struct error *error);
void multipart_clear(struct multipart *form);
