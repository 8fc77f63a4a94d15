#include "common/process/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "common/base/cleanup.h"
#include "common/process/progress.h"
#include "common/process/spawn.h"

void program_begin(void)
{
    /* Otherwise a file of the store could become standard output. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            break;
    }
    signal(SIGCHLD, SIG_DFL);
    /* A file size limit is then reported like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    progress_prepare();
}

int program_finish(bool succeeded, struct error *error)
{
    if (succeeded || error->kind == ERROR_HELP) {
        if (fflush(stdout) == 0 && !ferror(stdout))
            return EXIT_SUCCESS;
        error_set_errno(error, "cannot write the result");
    }
    progress_error(error);
    return error->kind == ERROR_USAGE || error->kind == ERROR_TEMPLATE ? 2 : EXIT_FAILURE;
}

int program_finish_command(bool succeeded, int status, struct error *error)
{
    return program_finish(succeeded, error) == EXIT_SUCCESS ? status : EXIT_HARDTACK_FAILED;
}
