#include "server/envd/process/ledger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "common/base/cleanup.h"
#include "common/files/io.h"

void ledger_open(struct ledger *ledger, int folder, uint64_t pid, struct ledger_entry *entry)
{
    ledger->folder = folder;
    snprintf(ledger->name, sizeof ledger->name, "sent-%" PRIu64, pid);
    ledger->fd = openat(folder, ledger->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (ledger->fd < 0 && errno == EEXIST) {
        ledger->fd = openat(folder, ledger->name, O_RDWR | O_CLOEXEC);
        if (!read_exactly_at(ledger->fd, entry, sizeof *entry, 0))
            *entry = (struct ledger_entry){.doubt = DOUBT_BROKEN};
        /* Each stream holds a share of the lock. Its connection may be dead for all that. */
        else if (flock(ledger->fd, LOCK_EX | LOCK_NB) < 0)
            entry->doubt = DOUBT_UNCONFIRMED;
    }
    flock(ledger->fd, LOCK_SH);
}

void ledger_write(const struct ledger *ledger, struct ledger_entry entry)
{
    write_all_at(ledger->fd, &entry, sizeof entry, 0);
}

void ledger_close(struct ledger *ledger, bool is_over)
{
    if (is_over)
        unlinkat(ledger->folder, ledger->name, 0);
    close_fd(&ledger->fd);
}
