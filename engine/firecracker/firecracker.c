#include "engine/firecracker/firecracker.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/protocol/firecracker.h"
#include "common/files/io.h"
#include "engine/firecracker/state.h"
#include "engine/saved.h"
#include "engine/vm/checkpoint.h"
#include "engine/vm/diagnose.h"
#include "engine/vm/files.h"
#include "engine/vm/pages.h"
#include "engine/vm/seal.h"

/* Firecracker's own limit. */
#define CPUS_MAX 32

/* An agent that knows the word has it in its text, and an initramfs is not compressed. */
static bool check_agent(int initramfs, struct error *error)
{
    uint64_t size = 0;
    void *bytes = size_of_fd(initramfs, &size)
                      ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, initramfs, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return fail_errno(error, "cannot read the initramfs");
    bool knows = memmem(bytes, size, AGENT_ON_FIRECRACKER, sizeof AGENT_ON_FIRECRACKER);
    munmap(bytes, size);
    if (knows)
        return true;
    error_set(error, ERROR_FAILURE,
              "the bundle was built by an earlier hardtack, whose agent cannot be reached under "
              "Firecracker");
    return fail_hint(error, "build the bundle again, or use --engine qemu");
}

static bool check_machine(const struct monitor_plan *plan, struct error *error)
{
    uint64_t size = 0;
    if (plan->machine.cpus > CPUS_MAX) {
        error_set(error, ERROR_FAILURE,
                  "the machine has %" PRIu64 " processors, and Firecracker gives at most %d",
                  plan->machine.cpus, CPUS_MAX);
        return fail_hint(error, "ask for fewer with --cpus, or use --engine qemu");
    }
    if (plan->devices < 0)
        return check_agent(plan->initramfs, error);
    return (size_of_fd(plan->devices, &size) && size > 0 && size <= DEVICE_STATE_MAX) ||
           fail(error, "the snapshot's device state is empty or too large");
}

/* They have names only here, in a folder that nobody else can enter. */
static bool make_listeners(struct firecracker *machine, struct error *error)
{
    struct guest *guest = &machine->vm.guest;
    int *offers = machine->offers;
    auto_scratch struct scratch scratch = {.lease = -1};
    if (!store_scratch(machine->vm.store, &scratch, error) ||
        !listener_make(scratch.lease, "api", &offers[OFFER_API], &machine->api_address, error) ||
        !listener_make(scratch.lease, "channel", &offers[OFFER_CHANNEL], &machine->channel_address,
                       error))
        return false;
    const int own[] = {offers[OFFER_API], offers[OFFER_CHANNEL], machine->api_address,
                       machine->channel_address};
    memcpy(guest->files + guest->file_count, own, sizeof own);
    guest->file_count += COUNT_OF(own);
    return true;
}

static bool open_guest(const struct guest_plan *plan, struct guest **guest, struct error *error)
{
    struct firecracker *machine = allocate(sizeof *machine);
    *machine = (struct firecracker){.api_address = -1,
                                    .channel_address = -1,
                                    .process = -1,
                                    .memory = -1,
                                    .calls = -1,
                                    .line = -1,
                                    .cable = -1,
                                    .api.socket = -1,
                                    .connecting = -1};
    memset(machine->offers, -1, sizeof machine->offers);
    *guest = &machine->vm.guest;
    if (!machine_files_open(plan, &machine->vm, error))
        return false;
    (*guest)->link = NETWORK_LINK_VIRTIO;
    return check_machine(&machine->vm.plan, error) && make_listeners(machine, error);
}

static void close_guest(struct guest *guest)
{
    struct firecracker *machine = firecracker_of(guest);
    for (size_t i = 0; i < OFFER_COUNT; i++)
        close_fd(&machine->offers[i]);
    close_fd(&machine->api_address);
    close_fd(&machine->channel_address);
    free(machine->failure);
    machine_files_close(guest);
}

/* Its memory is always private, so a machine that is to be sealed has that written to its file. */
static bool save(struct guest *guest, int folder, unsigned flags, struct error *error)
{
    const struct vm *vm = vm_of(guest);
    auto_buffer struct buffer devices = {0};
    if (!firecracker_stop(firecracker_of(guest), &devices, error))
        return false;
    if (folder >= 0)
        return checkpoint_write(vm, &devices, folder, flags, error);
    return (!vm->plan.memory_shared || pages_save(guest, &vm->plan, false, -1, error)) &&
           vm_leave_devices(vm, &devices, error);
}

static void diagnose(struct store *store, struct host *host, json_t *checks)
{
    vm_diagnose("Firecracker", true, store, host, checks);
}

const struct engine firecracker_engine = {
    .name = "firecracker",
    .is_linux = true,
    .probe = firecracker_probe,
    .fits = firecracker_fits,
    .diagnose = diagnose,
    .open = open_guest,
    .sync = machine_files_sync,
    .close = close_guest,
    .start = firecracker_start,
    .advance = firecracker_advance,
    .save = save,
    .proceed = firecracker_proceed,
    .end = firecracker_end,
    .clone = saved_clone,
    .pack = checkpoint_pack,
    .unpack = checkpoint_unpack,
    .export_files = vm_export_files,
    .seal = vm_seal,
};
