/* Recipes, memory maps, chunks and working sets. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "bundle/format/codec.h"
#include "bundle/format/working_set.h"
#include "bundle/format/x86_filter.h"
#include "bundle/store/memory_map.h"
#include "common/base/text.h"

static void try_recipe(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_recipe struct recipe recipe = {0};
    if (!recipe_parse(data, size, &recipe, &error))
        return;
    for (size_t i = 0; i < recipe.chunk_count; i++) {
        const struct recipe_chunk *chunk = &recipe.chunks[i];
        for (uint64_t done = 0; done < chunk->blocks;) {
            struct extent run =
                extents_find(&recipe.extents, chunk->position + done, chunk->blocks - done);
            assert(run.count > 0 && (run.block + run.count - 1) * BLOCK_BYTES < recipe.size);
            done += run.count;
        }
    }
    auto_buffer struct buffer bytes = {0};
    auto_recipe struct recipe again = {0};
    recipe_encode(&recipe, &bytes);
    assert(recipe_parse(bytes.data, bytes.size, &again, &error));
}

static void try_memory_map(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_memory_map struct memory_map map = {0};
    auto_buffer struct buffer bytes = {0};
    if (!memory_map_parse(data, size, MACHINE_MEMORY_DEFAULT, &map, &error))
        return;
    memory_map_encode(&map, &bytes);
    assert(bytes.size == size && memcmp(bytes.data, data, size) == 0);
}

static void try_chunk(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_codec struct codec codec = {0};
    buffer_add(&codec.frame, data, size);
    assert(
        !codec_expand(&codec, &(struct recipe_chunk){.blocks = 1, .filter = FILTER_X86}, &error));

    unsigned char original[2 * BLOCK_BYTES] = {0};
    unsigned char filtered[sizeof original];
    for (size_t i = 0; size > 0 && i < sizeof original; i++)
        original[i] = data[i % size];
    memcpy(filtered, original, sizeof original);
    x86_filter_apply(filtered, sizeof filtered);
    x86_filter_undo(filtered, sizeof filtered);
    assert(memcmp(filtered, original, sizeof original) == 0);
}

static void try_working_set(const uint8_t *data, size_t size)
{
    auto_free char *text = text_copy_span(size > 0 ? (const char *)data : "", size);
    struct working_set_reader reader = {.next = text, .memory_size = MACHINE_MEMORY_DEFAULT};
    uint64_t total = 0;
    for (uint64_t offset, length; working_set_next(&reader, &offset, &length); total += length)
        assert(length > 0 && offset < reader.memory_size && length <= reader.memory_size - offset);
    assert(total <= WORKING_SET_SIZE_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_recipe(data, size);
    try_memory_map(data, size);
    try_chunk(data, size);
    try_working_set(data, size);
    return 0;
}
