/* Turns itself into a primed monitor; see format.h. It has no C library, as QEMU brings its own. */
#include <asm/prctl.h>
#include <elf.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "engine/qemu/primed/format.h"

#define THREAD_FLAGS                                                                               \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

#define ARGUMENTS(...) ((const uint64_t[6]){__VA_ARGS__})

void load(const uint64_t *first_stack);

/* QEMU's memory may land on the stack that the kernel gave, so the loader leaves that at once. */
__asm__(".lcomm stack, 8192\n"
        ".text\n"
        ".globl _start\n"
        "_start: mov %rsp, %rdi\n"
        "    mov $stack + 8192, %rsp\n"
        "    call load\n"
        "    mov $231, %eax\n" /* exit_group */
        "    mov $1, %edi\n"
        "    syscall\n");

/* A new thread has a signal's context for a stack, and returning from that sets every register. */
static uint64_t call(int64_t number, const uint64_t arguments[6])
{
    register uint64_t fourth __asm__("r10") = arguments[3];
    register uint64_t fifth __asm__("r8") = arguments[4];
    register uint64_t sixth __asm__("r9") = arguments[5];
    uint64_t result = (uint64_t)number;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "cmp %[clone], %[number]\n"
                     "jne 1f\n"
                     "mov %[sigreturn], %%eax\n"
                     "syscall\n"
                     "1:"
                     : "+a"(result)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth), [number] "b"(number), [clone] "i"(SYS_clone),
                       [sigreturn] "i"(SYS_rt_sigreturn)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

static void *at(uint64_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static void become_thread(uint64_t context, uint64_t pointer, uint64_t id)
{
    call(SYS_arch_prctl, ARGUMENTS(ARCH_SET_FS, pointer));
    *(uint32_t *)at(id) = (uint32_t)call(SYS_set_tid_address, ARGUMENTS(id));
    __asm__ volatile("mov %0, %%rsp\n"
                     "syscall"
                     :
                     : "r"(context), "a"(SYS_rt_sigreturn)
                     : "memory");
}

static bool take(const struct step *step, uint64_t vdso)
{
    const uint64_t *given = step->arguments;
    switch (step->call) {
    case STEP_MOVE_VDSO:
        return call(SYS_mremap, ARGUMENTS(vdso + given[0], given[1], given[1],
                                          MREMAP_MAYMOVE | MREMAP_FIXED, given[2])) == given[2];
    case STEP_START_THREAD:
        return (int64_t)call(SYS_clone,
                             ARGUMENTS(THREAD_FLAGS, given[0], given[2], given[2], given[1])) > 0;
    case STEP_BECOME_THREAD:
        become_thread(given[0], given[1], given[2]);
        return false;
    default:
        return call(step->call, given) == step->expected;
    }
}

/* The stack holds a count, the arguments, the environment, and then the kernel's pairs. */
static uint64_t find_vdso(const uint64_t *word)
{
    for (word += *word + 2; *word != 0;)
        word++;
    for (word++; *word != AT_NULL && *word != AT_SYSINFO_EHDR;)
        word += 2;
    return word[1];
}

void load(const uint64_t *first_stack)
{
    static struct primed_header header;
    uint64_t vdso = find_vdso(first_stack);
    uint64_t size = offsetof(struct primed_header, stamp);
    if (call(SYS_pread64, ARGUMENTS(PRIMED_FD, (uint64_t)&header, size)) != size ||
        call(SYS_mmap, ARGUMENTS(SCRIPT_ADDRESS, header.script_size, PROT_READ,
                                 MAP_PRIVATE | MAP_FIXED, PRIMED_FD, header.script_offset)) !=
            SCRIPT_ADDRESS)
        return;
    for (const struct step *step = at(header.first_step); take(step, vdso);)
        step++;
}
