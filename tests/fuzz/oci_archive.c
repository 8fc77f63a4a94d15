/* The input is a saved image's tar archive. */
#include <sys/mman.h>

#include "builder/bases/oci/members.h"
#include "common/base/memory.h"
#include "common/files/io.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("archive", MFD_CLOEXEC);
    if (fd < 0 || !write_all(fd, data, size))
        abort();
    auto_error struct error error = {0};
    CLEANUP(members_close_pointer) struct members *members = NULL;
    auto_buffer struct buffer contents = {0};
    if (members_of_tar(fd, &members, &error)) {
        member_read(members, "manifest.json", MIB, &contents, &error);
        member_read(members, "b/layer.tar", MIB, &contents, &error);
    }
    return 0;
}
