/* All that Firecracker is asked. Only numbers come from the bundle. */
#include "agent/protocol/firecracker.h"
#include "common/base/text.h"
#include "engine/firecracker/state.h"
#include "network/network.h"

/* The first that is a guest's. Each machine has a vsock of its own. */
#define GUEST_CID 3
#define ECX_VMX 5
#define ECX_SVM 2

const char *const offer_paths[OFFER_COUNT] = {
    [OFFER_KERNEL] = "kernel",      [OFFER_INITRAMFS] = "initramfs",
    [OFFER_MEMORY] = "memory",      [OFFER_STATE] = "state",
    [OFFER_NOTHING] = "nothing",    [OFFER_DISK] = DISK_PATH,
    [OFFER_TAP] = "/dev/net/tun",   [OFFER_API] = "api",
    [OFFER_CHANNEL] = CHANNEL_PATH,
};

/* What takes one bit out of ECX, in a leaf of CPUID. */
static json_t *without_feature(const char *leaf, int bit)
{
    char bitmap[] = "0bxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";
    bitmap[sizeof bitmap - 2 - bit] = '0';
    return json_pack("{ss ss si s[{ss ss}]}", "leaf", leaf, "subleaf", "0x0", "flags", 0,
                     "modifiers", "register", "ecx", "bitmap", bitmap);
}

void request_boot(struct firecracker *machine)
{
    struct api *api = &machine->api;
    const struct machine *size = &machine->vm.plan.machine;
    auto_free char *usual =
        x86_kernel_command_line(true, 0, size->needs_linux || size->has_dockerd);
    /* Only a reset by way of the keyboard's controller ends it as a success. It saves the TSC and
       kvm-clock one after the other, and the kernel would take that gap for a broken TSC. */
    auto_free char *command_line =
        text_format("%s reboot=k tsc=nowatchdog " AGENT_ON_FIRECRACKER, usual);
    api_add(api, "PUT /machine-config",
            json_pack("{sI sI}", "vcpu_count", (json_int_t)size->cpus, "mem_size_mib",
                      (json_int_t)(size->memory / MIB)));
    /* It saves nothing of a nested machine, and KVM's code for those is one more thing to attack.
     */
    api_add(api, "PUT /cpu-config",
            json_pack("{s[oo]}", "cpuid_modifiers", without_feature("0x1", ECX_VMX),
                      without_feature("0x80000001", ECX_SVM)));
    api_add(api, "PUT /boot-source",
            json_pack("{ss ss ss}", "kernel_image_path", offer_paths[OFFER_KERNEL], "initrd_path",
                      offer_paths[OFFER_INITRAMFS], "boot_args", command_line));
    /* With its default cache, a guest's sync would not reach the disk server. */
    api_add(api, "PUT /drives/disk",
            json_pack("{ss ss sb sb ss ss}", "drive_id", "disk", "path_on_host", DISK_PATH,
                      "is_root_device", false, "is_read_only", false, "cache_type", "Writeback",
                      "io_engine", "Sync"));
    api_add(api, "PUT /network-interfaces/card",
            json_pack("{ss ss ss}", "iface_id", "card", "host_dev_name", "tap", "guest_mac",
                      GUEST_MAC));
    api_add(api, "PUT /vsock",
            json_pack("{si ss}", "guest_cid", GUEST_CID, "uds_path", CHANNEL_PATH));
    api_add(api, "PUT /actions", json_pack("{ss}", "action_type", "InstanceStart"));
}

void request_restore(struct firecracker *machine)
{
    api_add(&machine->api, "PUT /snapshot/load",
            json_pack("{ss s{ss ss} sb}", "snapshot_path", offer_paths[OFFER_STATE], "mem_backend",
                      "backend_type", "File", "backend_path", offer_paths[OFFER_MEMORY],
                      "resume_vm", true));
}

/*
 * It must write its memory too, which costs nothing in /dev/null: pages.h takes what has changed.
 * A pause always has a snapshot, as 1.16 never delivers on its vsock again after a bare one.
 */
void request_stop(struct firecracker *machine)
{
    api_add(&machine->api, "PATCH /vm", json_pack("{ss}", "state", "Paused"));
    api_add(&machine->api, "PUT /snapshot/create",
            json_pack("{ss ss ss}", "snapshot_type", "Full", "snapshot_path",
                      offer_paths[OFFER_STATE], "mem_file_path", offer_paths[OFFER_NOTHING]));
}

void request_resume(struct firecracker *machine)
{
    api_add(&machine->api, "PATCH /vm", json_pack("{ss}", "state", "Resumed"));
}
