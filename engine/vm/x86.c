#include "engine/vm/x86.h"

#include <inttypes.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

#define CPU_INFO_MAX (16 * MIB)
#define TSC_SAMPLE_MS 20
#define TSC_SAMPLE_TRIES 32

static bool processor_can_virtualise(void)
{
    auto_buffer struct buffer info = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, "/proc/cpuinfo", CPU_INFO_MAX, &info, &ignored);
    const char *line = strstr(buffer_text(&info), "\nflags") ?: "\n";
    auto_free char *words = text_copy_span(line + 1, strcspn(line + 1, "\n"));
    auto_list struct list flags = {0};
    list_add_split(&flags, words, " \t");
    return list_contains(&flags, "vmx") || list_contains(&flags, "svm");
}

char *x86_why_no_kvm(void)
{
    /* Some virtual machines have the device and no processor support behind it. */
    if (!processor_can_virtualise())
        return text_copy("the processor has neither the vmx nor the svm flag");
    auto_close int device = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);
    if (device < 0 && errno == EACCES)
        return text_copy("this user may not open " KVM_DEVICE "; join the group that owns it");
    if (device < 0)
        return text_format("cannot open " KVM_DEVICE ": %s; load kvm_intel or kvm_amd",
                           strerror(errno));
    auto_close int machine = (int)TEMP_FAILURE_RETRY(ioctl(device, KVM_CREATE_VM, 0));
    return machine < 0 ? text_format("it cannot make a machine: %s", strerror(errno)) : NULL;
}

/* Reads both clocks at one moment: the closest of several tries, as the process may be preempted.
 */
static void sample_clocks(uint64_t *ticks, uint64_t *time)
{
    uint64_t closest = UINT64_MAX;
    for (int i = 0; i < TSC_SAMPLE_TRIES; i++) {
        uint64_t before = __builtin_ia32_rdtsc();
        uint64_t now = clock_read(CLOCK_MONOTONIC_RAW);
        uint64_t spread = __builtin_ia32_rdtsc() - before;
        if (spread < closest) {
            closest = spread;
            *ticks = before + spread / 2;
            *time = now;
        }
    }
}

uint64_t x86_measure_tsc_khz(void)
{
    uint64_t ticks[2] = {0};
    uint64_t times[2] = {0};
    sample_clocks(&ticks[0], &times[0]);
    sleep_ms(TSC_SAMPLE_MS);
    sample_clocks(&ticks[1], &times[1]);
    uint64_t khz = (ticks[1] - ticks[0]) * NS_PER_MS / larger(times[1] - times[0], 1);
    /* Rounded, so that one host names the same profile each time it is probed. */
    return (khz + 50) / 100 * 100;
}

char *x86_kernel_command_line(bool kvm, uint64_t tsc_khz, bool all_cgroups)
{
    /* A panic ends the monitor. The rest turns off what a guest with one owner has no use for,
       but for init_on_alloc: without it, deleted files stay in the pages that the kernel reuses. */
    static const char common[] =
        "console=ttyS0 quiet loglevel=4 panic=-1 oops=panic reboot=t pci=off i8042.noaux "
        "i8042.nokbd 8250.nr_uarts=1 no_timer_check cryptomgr.notests lsm=landlock,yama audit=0 "
        "psi=0 nowatchdog init_on_alloc=1 hardened_usercopy=off numa=off preempt=none "
        "transparent_hugepage=madvise randomize_kstack_offset=off "
        /* This would call it fatal that the machine has no PCI. */
        "initcall_blacklist=pci_arch_init";
    /* Containers' limits need these controllers, which make every page fault slower. */
    auto_free char *always = text_format(
        "%s%s", common, all_cgroups ? "" : " cgroup_disable=memory,io,hugetlb,rdma,misc");
    if (kvm)
        return take_pointer(always);
    /* On a busy host, measuring the TSC against an emulated timer fails or hangs. Emulation does
       not speculate, so the mitigations for that would only cost time. It keeps translations by
       address, so a library that moved with each exec would be translated each time. */
    return text_format("%s tsc_early_khz=%" PRIu64 " tsc=reliable mitigations=off norandmaps",
                       always, tsc_khz);
}

bool x86_memory_offset(uint64_t memory_size, uint64_t address, uint64_t *offset)
{
    *offset = address < X86_HOLE_END ? address : address - (X86_HOLE_END - X86_HOLE_START);
    return (address < X86_HOLE_START || address >= X86_HOLE_END) && *offset < memory_size;
}

uint64_t x86_memory_end(uint64_t memory_size)
{
    return memory_size <= X86_HOLE_START ? memory_size
                                         : memory_size + (X86_HOLE_END - X86_HOLE_START);
}
