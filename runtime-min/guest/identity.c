#include "runtime-min/guest/identity.h"

#include <linux/random.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/io.h"
#include "common/text.h"
#include "network/network.h"
#include "runtime-min/guest/boot.h"
#include "runtime-min/wire/fields.h"

#define HOSTS_MAX (4 * MIB)
#define ENTROPY_MAX 64
#define OWN_ADDRESS "127.0.1.1\t"
/* The line that names this machine has a fixed width, so that it can be replaced in place. */
#define OWN_LINE_SIZE (sizeof OWN_ADDRESS + HOST_NAME_MAX)

static int random_device = -1;
static int hosts = -1;
static int hostname = -1;
static int machine_id = -1;
static int boot_id = -1;

static bool cover(const char *path, const char *contents, int *fd, struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode)) {
        if (!tree_remove(AT_FDCWD, path, error))
            return false;
        mknod(path, S_IFREG | 0644, 0);
    }
    auto_free char *own = text_format(AGENT_FOLDER "/%s", path_name(path));
    *fd = open(own, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    return (*fd >= 0 && write_all(*fd, contents, strlen(contents)) &&
            mount(own, path, NULL, MS_BIND, NULL) == 0) ||
           fail_errno(error, "cannot provide %s", path);
}

bool identity_prepare(struct error *error)
{
    random_device = open("/dev/urandom", O_RDWR | O_CLOEXEC);
    mkdir("/etc", 0755);

    auto_buffer struct buffer entries = {0};
    buffer_add_format(&entries, "%-*s\n", (int)OWN_LINE_SIZE - 1, OWN_ADDRESS);
    buffer_add_text(&entries, "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n");
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, "/etc/hosts", HOSTS_MAX, &entries, &ignored);

    auto_close int resolver = -1;
    return cover("/etc/hosts", entries.data, &hosts, error) &&
           cover("/etc/hostname", "", &hostname, error) &&
           cover("/etc/machine-id", "", &machine_id, error) &&
           cover("/proc/sys/kernel/random/boot_id", "", &boot_id, error) &&
           cover("/etc/resolv.conf", "nameserver " GUEST_RESOLVER "\n", &resolver, error);
}

static bool reseed(struct reader hello, struct error *error)
{
    struct reader entropy;
    if (!fields_next(&hello, FIELD_ENTROPY, &entropy) || entropy.left > ENTROPY_MAX)
        return fail(error, "the host sent no entropy");
    struct {
        int bits;
        int size;
        unsigned char bytes[ENTROPY_MAX];
    } pool = {.bits = (int)entropy.left * 8, .size = (int)entropy.left};
    memcpy(pool.bytes, entropy.next, entropy.left);
    return (ioctl(random_device, RNDADDENTROPY, &pool) == 0 &&
            ioctl(random_device, RNDRESEEDCRNG) == 0) ||
           fail_errno(error, "cannot reseed the kernel");
}

static bool rewrite(int fd, const char *text)
{
    char line[OWN_LINE_SIZE];
    size_t size = strnlen(text, sizeof line - 1);
    memcpy(line, text, size);
    line[size++] = '\n';
    /* Truncating is slow under emulation, and the file is seldom longer than it was. */
    return write_all_at(fd, line, size, 0) &&
           (lseek(fd, 0, SEEK_END) == (off_t)size || ftruncate(fd, (off_t)size) == 0);
}

static bool rename_in_hosts(const char *name)
{
    char line[OWN_LINE_SIZE];
    size_t prefix = strlen(OWN_ADDRESS);
    /* If the sandbox has put its own file there, that stays as it is. */
    if (!read_exactly_at(hosts, line, sizeof line, 0) || memcmp(line, OWN_ADDRESS, prefix) != 0 ||
        memchr(line, '\n', sizeof line) != &line[sizeof line - 1])
        return true;
    memset(line + prefix, ' ', HOST_NAME_MAX);
    memcpy(line + prefix, name, strnlen(name, HOST_NAME_MAX));
    return write_all_at(hosts, line, sizeof line, 0);
}

bool identity_set_clock(struct reader fields, struct error *error)
{
    uint64_t now = field_number(fields, FIELD_TIME, 0);
    struct timespec time = {(time_t)(now / NS_PER_SECOND), (long)(now % NS_PER_SECOND)};
    return clock_settime(CLOCK_REALTIME, &time) == 0 || fail_errno(error, "cannot set the clock");
}

bool identity_renew(struct reader hello, struct error *error)
{
    if (!identity_set_clock(hello, error) || !reseed(hello, error))
        return false;

    const char *name = field_text(hello, FIELD_HOSTNAME);
    const char *machine = field_text(hello, FIELD_MACHINE_ID);
    const char *this_boot = field_text(hello, FIELD_BOOT_ID);
    if (!name || !machine || !this_boot)
        return true;
    return (sethostname(name, strlen(name)) == 0 && rewrite(hostname, name) &&
            rename_in_hosts(name) && rewrite(machine_id, machine) && rewrite(boot_id, this_boot)) ||
           fail_errno(error, "cannot renew the machine's identity");
}
