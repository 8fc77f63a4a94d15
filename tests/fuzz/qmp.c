/* What a QEMU that its guest has taken over sends: as events, and then as replies. */
#include <sys/socket.h>

#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "engine/qemu/qmp.h"
#include "tests/fuzz/fuzz.h"

/* A socket takes this much at once. */
#define INPUT_MAX (64 * KIB)

static void listen_to(const uint8_t *data, size_t size, bool asks)
{
    auto_error struct error error = {0};
    auto_close int monitor = -1;
    struct qemu qemu = {0};
    if (!socket_pair(&qemu.control, &monitor) || !write_all(monitor, data, size) ||
        shutdown(monitor, SHUT_WR) < 0)
        abort();
    if (!asks)
        qmp_read_events(&qemu);
    else if (qmp_begin(&qemu, &error))
        qmp_execute(&qemu, "stop", NULL, -1, &error);
    close_fd(&qemu.control);
    queue_clear(&qemu.replies);
    free(qemu.vm.guest.disk_fault);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    listen_to(data, smaller(size, INPUT_MAX), false);
    listen_to(data, smaller(size, INPUT_MAX), true);
    return 0;
}
