#include "network/gateway/resolver.h"

#include <netdb.h>
#include <pthread.h>
#include <resolv.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "network/gateway/jail.h"

/* A lookup blocks its thread. More wait in the socket, and then are refused. */
#define THREADS_MAX 16
#define THREAD_STACK_SIZE (512 * KIB)

struct workers {
    int socket;
    atomic_uint started;
    atomic_uint busy;
};

static void find_addresses(struct lookup_result *result)
{
    const struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(result->lookup.query.name, NULL, &wanted, &found);
    if (status != 0) {
        result->status = status == EAI_NONAME   ? DNS_NO_SUCH_NAME
                         : status == EAI_NODATA ? DNS_FOUND
                                                : DNS_FAILED;
        return;
    }
    for (const struct addrinfo *next = found; next && result->address_count < DNS_ADDRESSES_MAX;
         next = next->ai_next) {
        const struct sockaddr_in *address = (const void *)next->ai_addr;
        result->addresses[result->address_count++] = ntohl(address->sin_addr.s_addr);
    }
    freeaddrinfo(found);
}

static void find_records(struct lookup_result *result)
{
    const struct dns_query *query = &result->lookup.query;
    int size = res_query(query->name, ns_c_in, query->type, result->reply, sizeof result->reply);
    if (size > 0)
        result->reply_size = smaller((size_t)size, sizeof result->reply);
    else if (h_errno != NO_DATA)
        result->status = h_errno == HOST_NOT_FOUND ? DNS_NO_SUCH_NAME : DNS_FAILED;
}

static void *work(void *context);

static void keep_one_idle(struct workers *workers)
{
    if (++workers->busy < workers->started || workers->started >= THREADS_MAX)
        return;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    if (++workers->started > THREADS_MAX ||
        pthread_create(&thread, &attributes, work, workers) != 0)
        workers->started--;
    pthread_attr_destroy(&attributes);
}

static void *work(void *context)
{
    struct workers *workers = context;
    for (;;) {
        struct lookup_result result = {0};
        if (TEMP_FAILURE_RETRY(recv(workers->socket, &result.lookup, sizeof result.lookup, 0)) <= 0)
            return NULL;
        keep_one_idle(workers);
        result.lookup.query.name[HOST_NAME_LENGTH_MAX] = '\0';
        if (result.lookup.query.type == DNS_A)
            find_addresses(&result);
        else
            find_records(&result);
        workers->busy--;
        send(workers->socket, &result, sizeof result, 0);
    }
}

bool resolver_start(int *socket, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot start the resolver");
    auto_close int ours = ends[0];
    auto_close int theirs = ends[1];
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        struct workers workers = {.socket = theirs, .started = 1};
        if (jail_detach("hardtack-dns", parent, (int *[]){&workers.socket}, 1) &&
            jail_resolver(parent, error))
            work(&workers);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0)
        return fail_errno(error, "cannot start the resolver");
    *socket = take_fd(&ours);
    return true;
}
