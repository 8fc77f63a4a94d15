#include "builder/image/jail.h"

#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/process/self.h"
#include "common/process/subprocess.h"

/* Shared with the child, and so not trusted either. */
struct report {
    int code;
    char message[1024];
    char hint[256];
};

static bool lower_limit(int resource, uint64_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return false;
    /* The soft limit comes first, so that its signal says which limit it was. */
    limit.rlim_cur = smaller(limit.rlim_cur, value);
    limit.rlim_max = smaller(limit.rlim_max, value + 1);
    return setrlimit(resource, &limit) == 0;
}

static bool set_limits(const struct parser_jail *jail, struct error *error)
{
    auto_buffer struct buffer sizes = {0};
    if (!file_read(AT_FDCWD, "/proc/self/statm", KIB, &sizes, error))
        return false;
    uint64_t in_use = strtoull(buffer_text(&sizes), NULL, 10) * (uint64_t)getpagesize();
    if (!lower_limit(RLIMIT_AS, in_use + jail->memory_bytes) ||
        !lower_limit(RLIMIT_FSIZE, jail->output_bytes) ||
        !lower_limit(RLIMIT_CPU, jail->cpu_seconds) || !lower_limit(RLIMIT_CORE, 0))
        return fail_errno(error, "cannot limit the reader");
    return true;
}

static int allow_on(scmp_filter_ctx filter, int call, int fd)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, SCMP_A0(SCMP_CMP_EQ, (unsigned)fd));
}

static bool restrict_calls(const struct parser_jail *jail, struct error *error)
{
    static const int harmless[] = {
        SCMP_SYS(brk),          SCMP_SYS(munmap),         SCMP_SYS(mremap),
        SCMP_SYS(sysinfo),      SCMP_SYS(rt_sigprocmask), SCMP_SYS(exit_group),
        SCMP_SYS(rt_sigreturn), SCMP_SYS(madvise),        SCMP_SYS(sigaltstack),
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return fail(error, "cannot make a seccomp filter");

    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless[i], 0);
    struct scmp_arg_cmp is_not_code = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);
    struct scmp_arg_cmp is_no_file = SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS);
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2, is_not_code, is_no_file);
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mprotect), 1, is_not_code);
    failed |= allow_on(filter, SCMP_SYS(pread64), jail->input);
    failed |= allow_on(filter, SCMP_SYS(lseek), jail->input);
    failed |= allow_on(filter, SCMP_SYS(write), jail->output);
    failed |= allow_on(filter, SCMP_SYS(lseek), jail->output);
    failed = failed ? failed : seccomp_load(filter);
    seccomp_release(filter);
    return !failed || fail(error, "cannot jail the reader: this host does not allow seccomp");
}

static _Noreturn void be_child(const struct parser_jail *jail, jailed_parser *parse, void *context,
                               pid_t parent, struct report *report)
{
    struct error error = {0};
    /* A handler of the parent's, or a sanitizer's, could only fail in here. */
    self_reset_signals();
    if (!self_die_with(parent))
        _exit(EXIT_FAILURE);
    if (set_limits(jail, &error) && restrict_calls(jail, &error) && parse(context, &error))
        _exit(EXIT_SUCCESS);
    report->code = error.code;
    strncpy(report->message, error.message, sizeof report->message - 1);
    strncpy(report->hint, error.hint ? error.hint : "", sizeof report->hint - 1);
    _exit(EXIT_FAILURE);
}

static bool explain(int status, const struct report *report, struct error *error)
{
    if (status == 128 + SIGXCPU)
        return fail(error, "it takes far too long to read");
    if (status == 128 + SIGXFSZ)
        return fail(error, "it unpacks to more than is allowed");
    if (status != EXIT_FAILURE || !report->message[0])
        return fail(error, "its reader crashed or ran out of memory (status %d)", status);

    auto_free char *message =
        text_printable(report->message, strnlen(report->message, sizeof report->message));
    auto_free char *hint = text_printable(report->hint, strnlen(report->hint, sizeof report->hint));
    error_set(error, ERROR_FAILURE, "%s", message);
    error->code = report->code;
    if (*hint)
        error_set_hint(error, "%s", hint);
    return false;
}

bool parse_in_jail(const struct parser_jail *jail, jailed_parser *parse, void *context,
                   struct error *error)
{
    struct report *report =
        mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED)
        return fail_errno(error, "cannot start the reader");
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0)
        be_child(jail, parse, context, parent, report);

    bool succeeded = child > 0 || fail_errno(error, "cannot start the reader");
    if (succeeded) {
        int status = child_wait(child);
        succeeded = status == EXIT_SUCCESS || explain(status, report, error);
    }
    munmap(report, sizeof *report);
    return succeeded;
}
