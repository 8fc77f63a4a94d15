/* A saved file's tar headers and index.json, and the name that it suggests. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <sys/mman.h>

#include "bundle/archive/saved.h"
#include "bundle/format/reference.h"
#include "common/base/text.h"
#include "common/files/io.h"

static void try_name(const char *name)
{
    auto_error struct error error = {0};
    auto_reference struct reference first = {0};
    auto_reference struct reference second = {0};
    if (!reference_parse(name, &first, &error))
        return;
    auto_free char *spelling = reference_text(&first);
    assert(reference_parse(spelling, &second, &error));
    assert(text_equal(first.host, second.host) && text_equal(first.name, second.name) &&
           text_equal(first.tag, second.tag));
    assert(reference_is_remote(name) == (first.host != NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *text = text_copy_span(size > 0 ? (const char *)data : "", size);
    try_name(text);

    auto_close int fd = memfd_create("archive", MFD_CLOEXEC);
    assert(fd >= 0 && write_all(fd, data, size));
    auto_free char *path = text_format("/proc/self/fd/%d", fd);
    auto_error struct error error = {0};
    auto_saved struct saved saved = {.layout.fd = -1};
    auto_buffer struct buffer index = {0};
    if (saved_open(NULL, path, &saved, &error) && oci_layout_list(&saved.layout, NULL, &error) &&
        saved_read(&saved, &saved.bundle, &index, &error))
        assert(index.size == saved.bundle.size && index.size < size);
    return 0;
}
