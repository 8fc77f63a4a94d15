#include "network/gateway/refusals.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/memory.h"

#define LINE_COST_MS 1000

/* A reader that has stopped must not stop the network. */
static bool write_if_ready(int fd, const struct buffer *text)
{
    struct pollfd waiting = {.fd = fd, .events = POLLOUT};
    return poll(&waiting, 1, 0) == 1 && write(fd, text->data, text->size) > 0;
}

void refusals_add(struct refusals *log, uint64_t now_ms, const char *what, const char *reason)
{
    /* Retries follow each other closely, and say nothing new. */
    bool repeated = strcmp(what, log->last) == 0 && now_ms < log->last_ms + LINE_COST_MS;
    if (repeated || log->lines >= REFUSAL_LINES_MAX)
        return;
    log->paid_until_ms = larger(log->paid_until_ms, now_ms);
    if (log->paid_until_ms + LINE_COST_MS > now_ms + REFUSAL_BURST * LINE_COST_MS) {
        log->left_out++;
        return;
    }

    auto_buffer struct buffer text = {0};
    buffer_add_format(&text, "network: refused %s: %s", what, reason);
    if (log->left_out > 0)
        buffer_add_format(&text, " (after %" PRIu64 " refusals not shown)", log->left_out);
    buffer_add_text(&text, "\n");
    if (log->lines + 1 == REFUSAL_LINES_MAX)
        buffer_add_text(&text, "network: no more refusals will be shown\n");
    log->left_out = write_if_ready(log->fd, &text) ? 0 : log->left_out + 1;
    log->lines++;
    log->paid_until_ms += LINE_COST_MS;
    log->last_ms = now_ms;
    snprintf(log->last, sizeof log->last, "%s", what);
}
