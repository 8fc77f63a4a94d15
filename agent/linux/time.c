#include "agent/linux/time.h"

#include <sys/timex.h>

#include "agent/protocol/fields.h"
#include "common/base/clock.h"

/* More than the kernel slews between two ticks, and more than a frame is usually late. */
#define STEP_ABOVE_NS (100 * (int64_t)NS_PER_MS)

/* The host's time less the monotonic clock, which slewing moves and setting does not. */
static uint64_t origin;

bool time_set(struct reader fields, struct error *error)
{
    uint64_t now = field_number(fields, FIELD_TIME, 0);
    struct timespec time = {(time_t)(now / NS_PER_SECOND), (long)(now % NS_PER_SECOND)};
    origin = now - clock_read(CLOCK_MONOTONIC);
    return clock_settime(CLOCK_REALTIME, &time) == 0 || fail_errno(error, "cannot set the clock");
}

/* A frame that was held up looks like a clock that is ahead, so that is never stepped back. */
void time_follow(struct reader fields)
{
    int64_t behind =
        (int64_t)(field_number(fields, FIELD_TIME, 0) - clock_read(CLOCK_MONOTONIC) - origin);
    struct timex change = {.modes = ADJ_OFFSET_SINGLESHOT, .offset = behind / 1000};
    if (behind > STEP_ABOVE_NS) {
        origin += (uint64_t)behind;
        change = (struct timex){
            .modes = ADJ_SETOFFSET | ADJ_NANO,
            .time = {behind / (int64_t)NS_PER_SECOND, behind % (int64_t)NS_PER_SECOND}};
    }
    adjtimex(&change);
}
