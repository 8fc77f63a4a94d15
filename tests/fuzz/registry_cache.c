/* The manifest of a shared build cache. What is accepted must survive a round trip. */
#include "bundle/registry/cache_list.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_cache_list struct cache_list list = {0};
    if (!cache_list_parse(data, size, &list, &error))
        return 0;
    auto_buffer struct buffer text = {0};
    auto_cache_list struct cache_list again = {0};
    cache_list_encode(&list, &text);
    if (!cache_list_parse(text.data, text.size, &again, &error) || again.count != list.count)
        abort();
    return 0;
}
