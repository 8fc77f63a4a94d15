/* Any bytes as a code interpreter's reply give a result of a bounded size. */
#include <assert.h>

#include "server/mcp/cell.h"
#include "tests/fuzz/fuzz.h"

/* A title, and the note on what was cut. */
#define NOTES_SIZE 100

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t limit = size % 64 + 2;
    auto_cell struct cell cell = cell_new(limit);
    for (size_t done = 0, step = size % 97 + 1; done < size; done += step)
        cell_add(&cell, reader_of(data + done, smaller(step, size - done)));
    struct result result = {0};
    cell_show(&cell, &result);
    json_auto_t *shown = result_take(&result);
    json_t *content = json_object_get(shown, "content");
    assert(json_array_size(content) > 0);
    for (size_t i = 0; i < json_array_size(content); i++) {
        /* A byte that is not UTF-8 becomes three. */
        json_t *text = json_object_get(json_array_get(content, i), "text");
        assert(json_string_length(text) <= 3 * limit + NOTES_SIZE);
    }
    return 0;
}
