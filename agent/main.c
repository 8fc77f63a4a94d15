/*
 * The agent: process 1 of every guest. It is static and lives in the initramfs, so an image needs
 * no init, shell or C library, and a full disk cannot stop it.
 */
#include <stdio.h>
#include <sys/reboot.h>
#include <unistd.h>

#include "agent/commands/process.h"
#include "agent/copies/copies.h"
#include "agent/files/files.h"
#include "agent/linux/boot.h"
#include "agent/linux/identity.h"
#include "agent/linux/power.h"
#include "agent/linux/time.h"
#include "agent/linux/trim.h"
#include "agent/operations.h"
#include "common/files/loop.h"

static operation_begin *const operations[] = {
    [OPERATION_EXEC] = operation_exec,       [OPERATION_ATTACH] = operation_attach,
    [OPERATION_SIGNAL] = operation_signal,   [OPERATION_RESIZE] = operation_resize,
    [OPERATION_INPUT] = operation_input,     [OPERATION_PROCESSES] = operation_processes,
    [OPERATION_CONNECT] = operation_connect, [OPERATION_EXISTS] = operation_exists,
    [OPERATION_SETTLE] = operation_settle,   [OPERATION_HOLD_DISK] = operation_hold_files,
    [OPERATION_METRICS] = operation_metrics, [OPERATION_UNCOVER] = operation_uncover,
};

/* From WAITING until HELLO or THAW. */
static bool waiting;

static bool begin_operation(struct stream *stream, struct reader request, struct error *error)
{
    uint64_t operation = field_number(request, FIELD_OPERATION, 0);
    if (operation >= OPERATION_FIRST_FILE && operation <= OPERATION_LAST_FILE)
        return operation_file(stream, request, error);
    if (operation >= COUNT_OF(operations) || !operations[operation])
        return fail(error, "this bundle's agent is too old for that; build the bundle again");
    return operations[operation](stream, request, error);
}

static void announce(enum frame_type type, uint64_t timer_rate)
{
    auto_buffer struct buffer fields = {0};
    fields_add_number(&fields, FIELD_VERSION, PROTOCOL_VERSION);
    if (timer_rate > 0)
        fields_add_number(&fields, FIELD_RATE, timer_rate);
    if (type == FRAME_WAITING)
        fields_add_number(&fields, FIELD_ADDRESS, boot_kernel_note());
    channel_send(type, &fields);
    channel_flush();
    waiting = type == FRAME_WAITING;
}

static bool handle(const struct frame *frame, struct error *error)
{
    if (frame->type == FRAME_OPEN) {
        streams_open(frame, begin_operation);
    } else if (frame->type == FRAME_HELLO) {
        streams_forget();
        if (!time_set(frame->payload, error) || !identity_renew(frame->payload, error))
            return false;
        copies_release(frame->payload);
        processes_set_defaults(frame->payload);
        announce(FRAME_WELCOME, 0);
    } else if (frame->type == FRAME_FREEZE) {
        processes_get_ready();
        copies_hold();
        /* Memory and disk are saved at one instant. This is for a cold boot from the disk alone. */
        boot_sync_root();
        trim_now();
        announce(FRAME_WAITING, 0);
    } else if (frame->type == FRAME_THAW) {
        waiting = false;
        copies_release(frame->payload);
        return time_set(frame->payload, error);
    } else if (frame->type == FRAME_TICK) {
        time_follow(frame->payload);
        trim_in_background();
    }
    return true;
}

static bool serve(struct error *error)
{
    int port = -1;
    if (!boot(&port, error) || !identity_prepare(error) || !copies_prepare(error) ||
        !processes_start(error))
        return false;
    power_start();
    trim_start();
    channel_start(port);
    announce(FRAME_WAITING, boot_timer_rate());

    for (;;) {
        for (struct frame frame; channel_receive(&frame);) {
            if (!handle(&frame, error))
                return false;
        }
        if (!waiting) {
            copies_advance();
            processes_advance();
            streams_advance();
            power_advance();
        }
        channel_flush();
        loop_wait();
    }
}

int main(void)
{
    if (getpid() != 1) {
        fputs("hardtack's agent runs only as process 1 of a guest\n", stderr);
        return 1;
    }
    auto_error struct error error = {0};
    serve(&error);
    error_print(&error);
    boot_flush_console();
    return reboot(RB_POWER_OFF);
}
