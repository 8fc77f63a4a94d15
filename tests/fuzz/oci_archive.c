/* The input is a saved image's tar archive. */
#include <sys/mman.h>

#include "bundle/archive/oci_layout.h"
#include "common/base/memory.h"
#include "common/files/io.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("archive", MFD_CLOEXEC);
    if (fd < 0 || !write_all(fd, data, size))
        abort();
    auto_error struct error error = {0};
    auto_oci_layout struct oci_layout layout = {.fd = fd, .is_foreign = true};
    auto_buffer struct buffer contents = {0};
    if (oci_layout_list(&layout, NULL, &error)) {
        oci_layout_read(&layout, "manifest.json", MIB, &contents, &error);
        oci_layout_read(&layout, "b/layer.tar", MIB, &contents, &error);
    }
    return 0;
}
