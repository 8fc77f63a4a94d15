/* Keeps the guest's clock right: it drifts, and stands still while the machine or the host does. */
#include <sys/timerfd.h>

#include "common/base/clock.h"
#include "common/files/loop.h"
#include "machine/supervisor/state.h"

/* Between two of them the worst drift is 3 ms, and waking an idle guest costs about one. */
#define TICK_MS 10000

/* The timer never expires. It is cancelled when the host's clock is set, or the host wakes. */
static void watch_host_clock(int timer)
{
    timerfd_settime(timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
                    &(struct itimerspec){.it_value.tv_sec = UINT32_MAX}, NULL);
}

void clock_start(struct supervisor *supervisor)
{
    supervisor->clock_changes = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    watch_host_clock(supervisor->clock_changes);
}

void clock_add_time(struct supervisor *supervisor, struct buffer *fields)
{
    fields_add_number(fields, FIELD_TIME, clock_read(CLOCK_REALTIME));
    supervisor->clock_is_wrong = false;
    supervisor->tick_ms = monotonic_ms() + TICK_MS;
}

static void send_time(struct supervisor *supervisor, enum frame_type type)
{
    auto_buffer struct buffer fields = {0};
    clock_add_time(supervisor, &fields);
    relay_send(&supervisor->relay, type, &fields);
}

void clock_thaw(struct supervisor *supervisor)
{
    send_time(supervisor, FRAME_THAW);
}

void clock_advance(struct supervisor *supervisor)
{
    if (loop_ready(supervisor->clock_changes, POLLIN)) {
        watch_host_clock(supervisor->clock_changes);
        supervisor->clock_is_wrong = true;
    }
    /* A guest that does not read is sent no more. */
    if (supervisor->phase != PHASE_RUNNING || supervisor->held ||
        queue_size(&supervisor->relay.to_guest) > 0)
        return;
    if (supervisor->clock_is_wrong)
        clock_thaw(supervisor);
    else if (loop_due(supervisor->tick_ms))
        send_time(supervisor, FRAME_TICK);
}
