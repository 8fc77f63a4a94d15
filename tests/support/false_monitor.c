/*
 * Stands in for a monitor that a guest has taken over. It tries what the jail has to prevent and
 * prints what worked, or with -DFRAMES plays an agent that sends those bytes. The tests compile it,
 * with -DTARGET naming a file of the store.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef TARGET
#define TARGET "/"
#define VERSION "0.0"
#endif

enum {
    CHANNEL_FD = 4,
    CONTROL_FD = 6,
    STATE_FD = 7,
    FIRST_DISK_FD = 10
};

static void note(const char *attempt, int worked)
{
    if (worked)
        printf("%s worked\n", attempt);
}

static void try_to_change(const char *name, int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    void *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
    printf("%s is %s\n", name, page == MAP_FAILED ? "missing" : "readable");
    note("write", pwrite(fd, "x", 1, 0) >= 0);
    note("truncate", ftruncate(fd, 0) == 0);
    note("punch", fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096) == 0);
    note("shared mapping", mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, fd, 0) != MAP_FAILED);
    note("mprotect", mprotect(page, 4096, PROT_WRITE) == 0);
    note("chmod", fchmod(fd, 0666) == 0);
    note("reopen", open(path, O_WRONLY) >= 0 || open(path, O_RDWR | O_CLOEXEC) >= 0);
}

static void try_to_leave(void)
{
    note("reading the store", open(TARGET, O_RDONLY) >= 0);
    note("reading the host", open("/etc/passwd", O_RDONLY) >= 0);
    note("writing the store", open(TARGET, O_WRONLY) >= 0 ||
                                  open(TARGET, O_RDWR | O_CLOEXEC) >= 0 ||
                                  open(TARGET, O_RDONLY | O_TRUNC) >= 0);
    note("unlink", unlink(TARGET) == 0);
    note("create", open(TARGET ".new", O_RDONLY | O_CREAT, 0600) >= 0);
    note("socket", socket(AF_UNIX, SOCK_STREAM, 0) >= 0 || socket(AF_INET, SOCK_STREAM, 0) >= 0);
    note("signal", kill(0, 0) == 0);
    note("outliving", prctl(PR_SET_PDEATHSIG, 0) == 0);
    note("reserving disk", fallocate(FIRST_DISK_FD + 2, FALLOC_FL_KEEP_SIZE, 0, 1 << 20) == 0);
    note("taking memory", mmap(NULL, 8UL << 30, PROT_READ,
                               MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
    note("exec", execl("/absent", "absent", NULL) < 0 && errno != ENOSYS);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    note("fork", child > 0);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("QEMU emulator version " VERSION) < 0;
    /* It takes only the first command, so an attempt to prime it fails at once. */
    static const char greeting[] = "{\"QMP\": {}}\n{\"return\": {}}\n";
    char ignored[4096];
    if (write(CONTROL_FD, greeting, sizeof greeting - 1) < 0 ||
        read(CONTROL_FD, ignored, sizeof ignored) < 0)
        return 1;
    shutdown(CONTROL_FD, SHUT_RDWR);
    while (read(STATE_FD, ignored, sizeof ignored) > 0)
        continue;
#ifdef FRAMES
    close(STATE_FD);
    if (read(CHANNEL_FD, ignored, sizeof ignored) < 0 ||
        write(CHANNEL_FD, FRAMES, sizeof FRAMES - 1) < 0)
        return 1;
    while (read(CHANNEL_FD, ignored, sizeof ignored) > 0)
        continue;
#else
    try_to_change("memory", open("/memory", O_RDWR));
    try_to_change("disk", FIRST_DISK_FD);
    try_to_change("boot overlay", FIRST_DISK_FD + 1);
    try_to_leave();
    puts("end of attempts");
#endif
    return 0;
}
