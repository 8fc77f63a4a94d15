/*
 * The agent: process 1 of every guest. It is static and runs from memory, so an image needs
 * no init, shell or C library, and a full disk cannot stop it.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/commands/process.h"
#include "agent/copies/copies.h"
#include "agent/files/files.h"
#include "agent/identity.h"
#include "agent/linux/modules.h"
#include "agent/operations.h"
#include "agent/platform.h"
#include "agent/power.h"
#include "agent/protocol/gvisor.h"
#include "agent/root.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/loop.h"
#include "common/files/uv_stamps.h"

static operation_begin *const operations[] = {
    [OPERATION_EXEC] = operation_exec,
    [OPERATION_ATTACH] = operation_attach,
    [OPERATION_SIGNAL] = operation_signal,
    [OPERATION_RESIZE] = operation_resize,
    [OPERATION_INPUT] = operation_input,
    [OPERATION_PROCESSES] = operation_processes,
    [OPERATION_CONNECT] = operation_connect,
    [OPERATION_EXISTS] = operation_exists,
    [OPERATION_SETTLE] = operation_settle,
    [OPERATION_HOLD_DISK] = operation_hold_files,
    [OPERATION_METRICS] = operation_metrics,
    [OPERATION_UNCOVER] = operation_uncover,
    [OPERATION_MOUNT] = operation_mount,
    [OPERATION_ACCEPT] = operation_accept,
    [OPERATION_SHARE] = operation_share,
    [OPERATION_UNSHARE] = operation_unshare,
    [OPERATION_KEEP_OUTPUT] = operation_keep_output,
};

/* From WAITING until HELLO or THAW. */
static bool waiting;
static uint64_t waiting_since_ms;

const struct platform *platform;

static bool begin_operation(struct stream *stream, struct reader request, struct error *error)
{
    uint64_t operation = field_number(request, FIELD_OPERATION, 0);
    if (operation >= OPERATION_FIRST_FILE && operation <= OPERATION_LAST_FILE)
        return operation_file(stream, request, error);
    if (operation >= COUNT_OF(operations) || !operations[operation])
        return fail(error, "this bundle's agent is too old for that; build the bundle again");
    return operations[operation](stream, request, error);
}

static void announce(enum frame_type type, bool is_first)
{
    auto_buffer struct buffer fields = {0};
    fields_add_number(&fields, FIELD_VERSION, PROTOCOL_VERSION);
    if (type == FRAME_WAITING && platform->describe)
        platform->describe(&fields, is_first);
    if (type == FRAME_WELCOME && platform->batch_size > 0)
        fields_add_number(&fields, FIELD_FLAGS, WELCOME_WIDE);
    channel_send(type, &fields);
    channel_flush();
    waiting = type == FRAME_WAITING;
    waiting_since_ms = monotonic_ms();
}

/* gVisor's monotonic clock goes on while it is saved, and that time is no command's. */
static void release_commands(struct reader fields)
{
    if (waiting)
        processes_put_off(monotonic_ms() - waiting_since_ms);
    waiting = false;
    uv_stamps_renew();
    copies_release(fields);
}

static bool handle(const struct frame *frame, struct error *error)
{
    if (frame->type == FRAME_OPEN) {
        streams_open(frame, begin_operation);
    } else if (frame->type == FRAME_HELLO) {
        streams_forget();
        if (!platform->greet(frame->payload, error) || !identity_renew(frame->payload, error))
            return false;
        release_commands(frame->payload);
        processes_set_defaults(frame->payload);
        announce(FRAME_WELCOME, false);
    } else if (frame->type == FRAME_FREEZE) {
        if (platform->tidy)
            platform->tidy();
        identity_before_copy();
        processes_get_ready();
        uv_stamps_let_go();
        copies_hold();
        if (platform->freeze)
            platform->freeze();
        announce(FRAME_WAITING, false);
    } else if (frame->type == FRAME_THAW) {
        release_commands(frame->payload);
        return !platform->thaw || platform->thaw(frame->payload, error);
    } else if (frame->type == FRAME_TICK && platform->tick) {
        platform->tick(frame->payload);
    }
    return true;
}

static bool serve(char **argv, struct error *error)
{
    int channel = -1;
    umask(0);
    if (!platform->boot(argv, &channel, error) || !identity_prepare(error) ||
        !copies_prepare(error) || !processes_start(error))
        return false;
    power_start();
    channel_start(channel);
    announce(FRAME_WAITING, true);

    for (;;) {
        for (struct frame frame; channel_receive(&frame);) {
            if (!handle(&frame, error))
                return false;
        }
        if (!waiting) {
            if (platform->advance)
                platform->advance();
            copies_advance();
            processes_advance();
            streams_advance();
            power_advance();
        }
        channel_flush();
        loop_wait();
    }
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    if (getpid() != 1 && argc == 4 && text_equal(argv[1], "-q")) {
        if (modules_load(argv[3], &error))
            return 0;
        error_print(&error);
        return 1;
    }
    if (getpid() != 1) {
        fputs("hardtack's agent runs only as process 1 of a guest\n", stderr);
        return 1;
    }
    platform =
        argc > 2 && text_equal(argv[1], AGENT_ON_GVISOR) ? &gvisor_platform : &linux_platform;
    serve(argv, &error);
    error_print(&error);
    platform->halt(false);
    return 1;
}
