/*
 * Watches that are polled, as Python's blocking SDK has them. Between polls their events wait in
 * the call's socket and in the guest, so that the server holds little more than a descriptor. While
 * there are any, one thread removes those whose sandbox has stopped or whose client has.
 */
#include <poll.h>
#include <pthread.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "server/envd/files/files.h"
#include "server/envd/files/target.h"
#include "server/envd/files/watch.h"
#include "server/http/members.h"

/* Half of the inotify instances that Linux gives a user. */
#define SANDBOX_WATCHERS_MAX 64
/* A descriptor each. */
#define WATCHERS_MAX 1024
/* A client may well run a long command between two polls. */
#define IDLE_MAX_MS (UINT64_C(3600) * 1000)
#define SWEEP_PERIOD_MS 500
/* What one poll takes, so that a busy folder cannot keep it from ending. The rest waits. */
#define POLL_SIZE_MAX (4 * MIB)
#define POLL_ROUNDS_MAX 16

struct watcher {
    char *id;
    char *sandbox_id;
    struct folder_watch watch; /* its call is closed once it has ended */
    json_t *events;            /* taken from the call, and not yet asked for */
    uint64_t events_size;
    struct error failure; /* why it has ended, unless its folder went */
    uint64_t polled_ms;
    bool in_use; /* by a request, which alone may touch it then */
    struct watcher *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static struct watcher *watchers;
static bool sweeping;

static void watcher_free(struct watcher *watcher)
{
    call_close(&watcher->watch.call);
    json_decref(watcher->events);
    error_clear(&watcher->failure);
    free(watcher->id);
    free(watcher->sandbox_id);
    free(watcher);
}

static bool is_signalled(const struct call *call, short event)
{
    return poll(&(struct pollfd){.fd = call->fd, .events = event}, 1, 0) > 0;
}

/* Takes the events that have come, without waiting. Tells whether there were any. */
static bool gather(struct watcher *watcher)
{
    struct call *call = &watcher->watch.call;
    uint64_t before = watcher->events_size;
    while (call->fd >= 0 && watcher->events_size < POLL_SIZE_MAX) {
        struct frame frame;
        json_t *event = NULL;
        if (!call_take_frame(call, &frame)) {
            if (!is_signalled(call, POLLIN))
                break;
            if (queue_read(&call->incoming, call->fd))
                continue;
            error_set(&watcher->failure, ERROR_FAILURE, "the watch has ended with its sandbox");
        } else if (folder_watch_event(&watcher->watch, &frame, &event, &watcher->failure)) {
            watcher->events_size += frame.payload.left;
        }
        if (event)
            json_array_append_new(watcher->events, event);
        else
            call_close(call);
    }
    return watcher->events_size > before;
}

static bool is_forsaken(struct watcher *watcher)
{
    if (is_signalled(&watcher->watch.call, POLLRDHUP)) {
        gather(watcher);
        if (watcher->failure.message)
            return true;
    }
    return monotonic_ms() - watcher->polled_ms > IDLE_MAX_MS;
}

static void *sweep(void *unused)
{
    for (bool more = true; more;) {
        sleep_ms(SWEEP_PERIOD_MS);
        pthread_mutex_lock(&lock);
        for (struct watcher **link = &watchers; *link;) {
            struct watcher *watcher = *link;
            if (watcher->in_use || !is_forsaken(watcher)) {
                link = &watcher->next;
            } else {
                *link = watcher->next;
                watcher_free(watcher);
            }
        }
        more = sweeping = watchers != NULL;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* With the lock held. */
static bool admit(struct watcher *watcher, struct error *error)
{
    size_t count = 0;
    size_t siblings = 0;
    for (const struct watcher *other = watchers; other; other = other->next, count++)
        siblings += text_equal(other->sandbox_id, watcher->sandbox_id);
    if (siblings >= SANDBOX_WATCHERS_MAX || count >= WATCHERS_MAX)
        return fail_status(error, 429,
                           "a sandbox can have %d watchers, and the server %d: stop some",
                           SANDBOX_WATCHERS_MAX, WATCHERS_MAX);
    if (!sweeping) {
        pthread_t thread;
        errno = pthread_create(&thread, NULL, sweep, NULL);
        if (errno != 0)
            return fail_errno(error, "cannot start a thread");
        pthread_detach(thread);
        sweeping = true;
    }
    watcher->polled_ms = monotonic_ms();
    watcher->next = watchers;
    watchers = watcher;
    return true;
}

bool filesystem_create_watcher(struct request *request, struct error *error)
{
    auto_free char *id = new_sandbox_id();
    struct watcher *watcher = allocate(sizeof *watcher);
    *watcher = (struct watcher){.id = text_copy(id),
                                .sandbox_id = text_copy(request->hosted.record.id),
                                .watch.call = CALL_INIT,
                                .events = json_array()};
    bool made = folder_watch_open(request, &watcher->watch, error);
    pthread_mutex_lock(&lock);
    made = made && admit(watcher, error);
    pthread_mutex_unlock(&lock);
    if (made)
        return reply_json(request, 200, json_pack("{ss}", "watcherId", id));
    watcher_free(watcher);
    return false;
}

/* Waits until no other request is using the watcher that this one names. */
static bool acquire(const struct request *request, struct watcher **found, struct error *error)
{
    json_auto_t *message = NULL;
    const char *id = "";
    if (!request_json(request, &message, error) || !member_text(message, "watcherId", &id, error))
        return false;
    pthread_mutex_lock(&lock);
    struct watcher *watcher = watchers;
    while (watcher) {
        if (!text_equal(watcher->id, id) ||
            !text_equal(watcher->sandbox_id, request->hosted.record.id)) {
            watcher = watcher->next;
        } else if (watcher->in_use) {
            pthread_cond_wait(&released, &lock);
            watcher = watchers;
        } else {
            watcher->in_use = true;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    *found = watcher;
    return watcher || fail_as(error, ERROR_NOT_FOUND,
                              "there is no watcher '%.40s': one ends when its sandbox pauses, when "
                              "the server restarts, and after %s without a poll",
                              id, show_duration(IDLE_MAX_MS).text);
}

static void release(struct watcher *watcher, bool for_good)
{
    pthread_mutex_lock(&lock);
    watcher->in_use = false;
    watcher->polled_ms = monotonic_ms();
    if (for_good) {
        struct watcher **link = &watchers;
        while (*link != watcher)
            link = &(*link)->next;
        *link = watcher->next;
        watcher_free(watcher);
    }
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&lock);
}

/*
 * A client expects to see what it has just done. By the time that the agent has answered two calls,
 * one after the other, it has sent the events that were waiting before the first, or a part of
 * them.
 */
static void catch_up(const struct request *request, struct watcher *watcher)
{
    const struct remote_file root = {&request->hosted.sandbox, "/", "0", 0};
    auto_error struct error ignored = {0};
    unsigned quiet = 0;
    for (unsigned round = 0; round < POLL_ROUNDS_MAX && quiet < 2; round++) {
        bool answered = files_stat(&root, NULL, &ignored);
        quiet = gather(watcher) ? 0 : quiet + 1;
        if (!answered)
            return;
    }
}

bool filesystem_get_watcher_events(struct request *request, struct error *error)
{
    struct watcher *watcher = NULL;
    if (!acquire(request, &watcher, error))
        return false;
    catch_up(request, watcher);
    bool failed = watcher->failure.message && json_array_size(watcher->events) == 0;
    if (failed) {
        error_move(error, &watcher->failure);
    } else {
        reply_json(request, 200, json_pack("{so}", "events", watcher->events));
        watcher->events = json_array();
        watcher->events_size = 0;
    }
    release(watcher, failed);
    return !failed;
}

bool filesystem_remove_watcher(struct request *request, struct error *error)
{
    struct watcher *watcher = NULL;
    if (!acquire(request, &watcher, error))
        return false;
    release(watcher, true);
    return reply_json(request, 200, json_object());
}
