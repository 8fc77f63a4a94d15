/* What virtual machines know of x86-64, but for the processor that each monitor presents. */
#pragma once

#include <stdbool.h>

#include "common/base/memory.h"

#define KVM_DEVICE "/dev/kvm"

/* The machine keeps these addresses for devices, and its memory goes on after them. */
#define X86_HOLE_START (3 * GIB)
#define X86_HOLE_END (4 * GIB)

/* What to add to an offset in the memory, before that hole and after it, to find its byte. */
struct place {
    uint64_t low;
    uint64_t high;
};

static inline uint64_t place_address(struct place place, uint64_t offset)
{
    return offset + (offset < X86_HOLE_START ? place.low : place.high);
}

/* NULL if KVM works. The device is opened only if the processor has the flag for it. */
char *x86_why_no_kvm(void);
uint64_t x86_measure_tsc_khz(void);

char *x86_kernel_command_line(bool kvm, uint64_t tsc_khz, bool all_cgroups);

/* Where a physical address is in the memory file, if it is memory at all. */
bool x86_memory_offset(uint64_t memory_size, uint64_t address, uint64_t *offset);
/* The physical address after the last byte of memory. */
uint64_t x86_memory_end(uint64_t memory_size);

/* For reading a stopped Linux guest's memory. */
#define X86_KERNEL_BASE UINT64_C(0xffffffff80000000)
#define X86_SECTION_BITS 27
#define X86_PAGE_PRESENT UINT64_C(1)
#define X86_PAGE_HUGE UINT64_C(0x80)
#define X86_PAGE_ADDRESS UINT64_C(0x000ffffffffff000)
