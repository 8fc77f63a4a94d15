#include "machine/supervisor/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/io.h"

static void open_log(struct log *log)
{
    log->fd = openat(log->folder, log->name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (!size_of_fd(log->fd, &log->size))
        log->size = 0;
}

void log_add(struct log *log, const void *data, size_t size)
{
    if (log->folder < 0)
        return;
    if (log->fd < 0)
        open_log(log);
    if (log->size + size > LOG_FILE_MAX) {
        auto_free char *old = text_format("%s.old", log->name);
        renameat(log->folder, log->name, log->folder, old);
        close_fd(&log->fd);
        open_log(log);
    }
    if (write_all(log->fd, data, size))
        log->size += size;
}

void log_note(struct log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *note = text_vformat(format, arguments);
    va_end(arguments);
    auto_free char *line = text_format("%s hardtack: %s\n", show_time(unix_ms()).text, note);
    log_add(log, line, strlen(line));
}
