#include "server/http/upgrade.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/eventfd.h>

/* A silent connection may be fine for days, so it is TCP that finds out if the client vanished. */
#define KEEPALIVE_IDLE_SECONDS 60

struct upgrade {
    const struct upgrade_protocol *protocol;
    void *context;
    int socket;
    struct MHD_UpgradeResponseHandle *handle;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;
static _Atomic uint64_t under_way;
static bool stopped;
static int stopping = -1;

static void end(struct upgrade *upgrade)
{
    upgrade->protocol->end(upgrade->context);
    MHD_upgrade_action(upgrade->handle, MHD_UPGRADE_ACTION_CLOSE);
    free(upgrade);
}

static void *serve(void *context)
{
    struct upgrade *upgrade = context;
    upgrade->protocol->serve(upgrade->context, upgrade->socket, stopping);
    end(upgrade);
    pthread_mutex_lock(&lock);
    under_way--;
    pthread_cond_signal(&one_ended);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static bool start_thread(struct upgrade *upgrade)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    if (stopping < 0)
        stopping = eventfd(0, EFD_CLOEXEC);
    bool started = !stopped && stopping >= 0 && pthread_create(&thread, NULL, serve, upgrade) == 0;
    if (started)
        pthread_detach(thread);
    under_way += started;
    pthread_mutex_unlock(&lock);
    return started;
}

static void begin(void *context, struct MHD_Connection *connection, void *state, const char *early,
                  size_t size, MHD_socket socket, struct MHD_UpgradeResponseHandle *handle)
{
    (void)connection;
    (void)state;
    const struct request *request = context;
    int outer = request_socket(request);
    setsockopt(outer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(outer, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_IDLE_SECONDS}, sizeof(int));
    setsockopt(outer, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    struct upgrade *upgrade = allocate(sizeof *upgrade);
    *upgrade = (struct upgrade){request->upgrade,
                                request->upgrade->begin(request->upgrade_context, early, size),
                                socket, handle};
    if (!start_thread(upgrade))
        end(upgrade);
}

void reply_upgrade(struct request *request, const struct upgrade_protocol *protocol, void *context)
{
    request->upgrade = protocol;
    request->upgrade_context = context;
    reply_with(request, MHD_HTTP_SWITCHING_PROTOCOLS,
               MHD_create_response_for_upgrade(begin, request));
}

uint64_t upgrades_under_way(void)
{
    return under_way;
}

void upgrades_stop(void)
{
    pthread_mutex_lock(&lock);
    stopped = true;
    if (stopping >= 0)
        eventfd_write(stopping, 1);
    while (under_way > 0)
        pthread_cond_wait(&one_ended, &lock);
    pthread_mutex_unlock(&lock);
}
