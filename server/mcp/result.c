#include "server/mcp/result.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/base/text.h"
#include "common/base/units.h"

static void add_block(struct result *result, json_t *block)
{
    if (!result->content)
        result->content = json_array();
    json_array_append_new(result->content, block);
}

void result_add_text(struct result *result, const char *text, size_t size)
{
    add_block(result, json_pack("{ss so}", "type", "text", "text", json_from_bytes(text, size)));
}

void result_add_format(struct result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *text = text_vformat(format, arguments);
    va_end(arguments);
    result_add_text(result, text, strlen(text));
}

static bool has_at(const struct buffer *bytes, size_t offset, const char *mark)
{
    return bytes->size >= offset + strlen(mark) &&
           memcmp(bytes->data + offset, mark, strlen(mark)) == 0;
}

const char *image_type(const struct buffer *bytes)
{
    if (has_at(bytes, 0, "\x89PNG\r\n\x1a\n"))
        return "image/png";
    if (has_at(bytes, 0, "\xff\xd8\xff"))
        return "image/jpeg";
    if (has_at(bytes, 0, "GIF87a") || has_at(bytes, 0, "GIF89a"))
        return "image/gif";
    return has_at(bytes, 0, "RIFF") && has_at(bytes, 8, "WEBP") ? "image/webp" : NULL;
}

void result_add_image(struct result *result, const struct buffer *bytes)
{
    const char *type = image_type(bytes);
    auto_free char *text = base64_encode(buffer_text(bytes), bytes->size);
    if (!type) {
        result_add_format(result, "[an image of an unknown kind was left out]");
    } else if (strlen(text) > IMAGES_SIZE_MAX - result->images_size) {
        result_add_format(result, "[an image was left out: one result holds %s of them in base64]",
                          show_size(IMAGES_SIZE_MAX).text);
    } else {
        result->images_size += strlen(text);
        add_block(result, json_pack("{ss ss ss}", "type", "image", "mimeType", type, "data", text));
    }
}

void result_add_failure(struct result *result, const struct error *error)
{
    result_add_format(result, "Error: %s%s%s", error->message, error->hint ? "\n" : "",
                      error->hint ? error->hint : "");
    result->is_error = true;
}

json_t *result_take(struct result *result)
{
    if (!result->content)
        result_add_format(result, "[no output]");
    json_t *json = json_pack("{so sb}", "content", result->content, "isError", result->is_error);
    *result = (struct result){0};
    return json;
}

json_t *result_of_failure(const struct error *error)
{
    struct result result = {0};
    result_add_failure(&result, error);
    return result_take(&result);
}

void excerpt_add(struct excerpt *excerpt, const void *data, size_t size)
{
    size_t half = excerpt->limit / 2;
    size_t first = smaller(size, half - excerpt->head.size);
    buffer_add(&excerpt->head, data, first);
    if (size > first)
        buffer_add_tail(&excerpt->tail, (const char *)data + first, size - first, half);
    excerpt->size += size;
}

void result_add_excerpt(struct result *result, const char *title, const struct excerpt *excerpt)
{
    if (excerpt->size == 0)
        return;
    const char *tail = buffer_text(&excerpt->tail);
    size_t head_size = excerpt->head.size;
    size_t tail_size = excerpt->tail.size;
    bool is_cut = head_size + tail_size < excerpt->size;
    if (is_cut) {
        head_size = text_whole_characters(buffer_text(&excerpt->head), head_size);
        for (int i = 0; i < 3 && tail_size > 0 && (*tail & 0xc0) == 0x80; i++, tail_size--)
            tail++;
    }
    auto_buffer struct buffer text = {0};
    if (title)
        buffer_add_format(&text, "[%s]\n", title);
    buffer_add(&text, excerpt->head.data, head_size);
    if (is_cut)
        buffer_add_format(&text, "\n[%" PRIu64 " of %" PRIu64 " bytes were cut here]\n",
                          excerpt->size - head_size - tail_size, excerpt->size);
    buffer_add(&text, tail, tail_size);
    result_add_text(result, text.data, text.size);
}

void excerpt_clear(struct excerpt *excerpt)
{
    buffer_clear(&excerpt->head);
    buffer_clear(&excerpt->tail);
}
