#include "common/files/loop.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/memory.h"

struct slot {
    short found; /* as poll() said */
    short ready;
    size_t place; /* one more than its index in `watched`, or 0 */
};

static struct slot *slots; /* by descriptor */
static struct pollfd *watched;
static size_t capacity;
static size_t watched_count;
static uint64_t earliest_ms;
static bool again;

static void make_room_for(size_t fd)
{
    size_t old = capacity;
    capacity = larger(2 * fd, 64);
    slots = reallocate_array(slots, capacity, sizeof *slots);
    watched = reallocate_array(watched, capacity, sizeof *watched);
    memset(slots + old, 0, (capacity - old) * sizeof *slots);
}

void loop_watch(int fd, short events)
{
    if (fd < 0 || events == 0)
        return;
    if ((size_t)fd >= capacity)
        make_room_for((size_t)fd);
    struct slot *slot = &slots[fd];
    if (slot->place == 0) {
        watched[watched_count] = (struct pollfd){.fd = fd};
        slot->place = ++watched_count;
    }
    watched[slot->place - 1].events |= events;
}

short loop_found(int fd)
{
    return fd >= 0 && (size_t)fd < capacity ? slots[fd].found : 0;
}

bool loop_ready(int fd, short event)
{
    if (fd < 0 || event == 0)
        return false;
    loop_watch(fd, event);
    bool ready = slots[fd].ready & event;
    slots[fd].ready &= (short)~event;
    return ready;
}

bool loop_due(uint64_t deadline_ms)
{
    if (deadline_ms == 0)
        return false;
    if (deadline_ms <= monotonic_ms())
        return true;
    if (earliest_ms == 0 || deadline_ms < earliest_ms)
        earliest_ms = deadline_ms;
    return false;
}

void loop_again(void)
{
    again = true;
}

void loop_wait(void)
{
    poll(watched, watched_count, again ? 0 : ms_until(earliest_ms));
    for (size_t fd = 0; fd < capacity; fd++)
        slots[fd] = (struct slot){0};
    for (size_t i = 0; i < watched_count; i++) {
        bool broken = watched[i].revents & (POLLHUP | POLLERR);
        slots[watched[i].fd].found = watched[i].revents;
        slots[watched[i].fd].ready =
            (short)(broken ? watched[i].events : watched[i].revents & ~POLLNVAL);
    }
    watched_count = 0;
    earliest_ms = 0;
    again = false;
}
