/* What a tool gives back: text of a bounded size, and images. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/files/json.h"

/* In base64, in one result. Models refuse a larger image, and clients a line of twice this. */
#define IMAGES_SIZE_MAX (5 * MIB)

struct result {
    json_t *content; /* NULL until something is added */
    size_t images_size;
    bool is_error;
};

void result_add_text(struct result *result, const char *text, size_t size);
void result_add_format(struct result *result, const char *format, ...) PRINTF_LIKE(2);
/* What is not an image that models take, or does not fit, becomes a note that says so. */
void result_add_image(struct result *result, const struct buffer *bytes);
void result_add_failure(struct result *result, const struct error *error);
/* Leaves it empty. */
json_t *result_take(struct result *result);
json_t *result_of_failure(const struct error *error);

/* The media type that these first bytes show, or NULL. */
const char *image_type(const struct buffer *bytes);

/* The beginning and the end of any amount of output. */
struct excerpt {
    size_t limit;
    struct buffer head;
    struct buffer tail;
    uint64_t size;
};

void excerpt_add(struct excerpt *excerpt, const void *data, size_t size);
/* Adds it, unless it is empty, with a note in place of what was cut. `title` may be NULL. */
void result_add_excerpt(struct result *result, const char *title, const struct excerpt *excerpt);
void excerpt_clear(struct excerpt *excerpt);
#define auto_excerpt CLEANUP(excerpt_clear)
