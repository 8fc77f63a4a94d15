/* Runs a command of the host behind the network's filter, as a build step would be. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/process/options.h"
#include "common/process/program.h"
#include "common/process/subprocess.h"
#include "network/network.h"

static bool replace_file(const char *path, const char *text)
{
    char name[] = "/tmp/hardtack-networked-XXXXXX";
    auto_close int fd = mkstemp(name);
    bool replaced = dprintf(fd, "%s", text) > 0 && mount(name, path, NULL, MS_BIND, NULL) == 0;
    unlink(name);
    return replaced;
}

static int become_guest(char **command)
{
    auto_free char *users = text_format("0 %u 1", getuid());
    auto_free char *groups = text_format("0 %u 1", getgid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS) == 0 &&
        file_write_setting(AT_FDCWD, "/proc/self/setgroups", "deny") &&
        file_write_setting(AT_FDCWD, "/proc/self/uid_map", users) &&
        file_write_setting(AT_FDCWD, "/proc/self/gid_map", groups) &&
        replace_file("/etc/resolv.conf", "nameserver " GUEST_RESOLVER "\n") &&
        replace_file("/etc/hosts", "127.0.0.1 localhost\n") &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && raise(SIGSTOP) == 0)
        execvp(command[0], command);
    perror(command[0]);
    return EXIT_FAILURE;
}

static bool run(int argc, char **argv, int *status, struct error *error)
{
    auto_settings struct settings settings = {0};
    auto_list struct list services = {0};
    struct network_plan plan = {.setting = &settings.network, .services = &services};
    bool untrusted = false;
    const char *log = "/dev/null";
    const struct option_row options[] = {
        {"untrusted", 0, NULL, "as if the rules came from a bundle", .flag = &untrusted},
        {"service", 0, "HOST:PORT", "a mirror or proxy", .list = &services},
        {"group", 0, "FOLDER", "the group to join", .text = &plan.group_folder},
        {"name", 0, "NAME", "the name in that group", .text = &plan.name},
        {"log", 0, "FILE", "where refusals go", .text = &log},
        {0},
    };
    const struct usage usage = {"networked NETWORK COMMAND...", "", options, 1, 1, true};
    auto_arguments struct arguments arguments = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        !network_setting_parse(arguments.operands.items[0], &settings.network, error))
        return false;
    plan.trusted = !untrusted;
    auto_close int log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    plan.log_fd = log_fd;

    auto_child pid_t guest = fork();
    if (guest == 0)
        _exit(become_guest(arguments.command.items));
    auto_child pid_t network = 0;
    waitpid(guest, NULL, WUNTRACED);
    if (!network_attach(&plan, guest, &network, error))
        return false;
    kill(guest, SIGCONT);
    *status = child_wait(guest);
    guest = 0;
    child_kill(&network);
    if (plan.group_folder)
        network_group_tidy(plan.group_folder);
    return true;
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    int status = 0;
    bool ran = run(argc, argv, &status, &error);
    return program_finish_command(ran, status, &error);
}
