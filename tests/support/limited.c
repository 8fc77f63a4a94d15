/*
 * Stands in for the engine on a kernel that has cgroup v2, which the host may not.
 *
 *     limited            prints what `doctor` would
 *     limited CMD...     runs the command as the monitor of a machine with 1 CPU and 128 MiB
 */
#include <stdio.h>
#include <unistd.h>

#include "common/base/cleanup.h"
#include "common/process/subprocess.h"
#include "engine/limits.h"

static bool run_limited(char **argv, int *status, struct error *error)
{
    int gate[2];
    if (pipe(gate) < 0)
        return fail_errno(error, "cannot make a pipe");
    pid_t child = fork();
    if (child == 0) {
        char opened = 0;
        close(gate[1]);
        if (read(gate[0], &opened, 1) == 1)
            execvp(argv[0], argv);
        _exit(EXIT_FAILURE);
    }
    bool applied =
        limits_apply(child, &(struct machine){1, 128 * MIB}, error) && write(gate[1], "", 1) == 1;
    close(gate[1]);
    *status = child_wait(child);
    limits_tidy();
    return applied;
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    auto_free char *text = NULL;
    int status = 0;
    if (argc > 1 ? run_limited(argv + 1, &status, &error) : limits_check(&text, &error)) {
        if (text)
            puts(text);
        return status;
    }
    error_print(&error);
    return EXIT_FAILURE;
}
