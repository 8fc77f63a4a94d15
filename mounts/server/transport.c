#include "mounts/server/transport.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/base/cleanup.h"
#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "mounts/server/restore.h"

enum turn {
    TURN_OF_GVISOR,
    TURN_OF_SERVER
};

/* gVisor calls this a flipcall packet window. It can change any of it at any time. */
struct window {
    _Atomic uint32_t turn;
    _Atomic uint32_t size; /* of what follows `unused` */
    uint64_t unused;
    uint16_t type;
    uint16_t lent_count;
    char body[MESSAGE_SIZE_MAX];
};

static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
static struct window *window;
static int lending = -1; /* where descriptors go beside the window */

static void answer_alone(struct exchange *exchange, enum message type)
{
    pthread_mutex_lock(&one_at_a_time);
    exchange_answer(exchange, type);
    pthread_mutex_unlock(&one_at_a_time);
}

static void await_turn(void)
{
    for (uint32_t turn; (turn = window->turn) != TURN_OF_SERVER;)
        syscall(SYS_futex, &window->turn, FUTEX_WAIT, turn, NULL);
}

static void end_turn(void)
{
    window->turn = TURN_OF_GVISOR;
    syscall(SYS_futex, &window->turn, FUTEX_WAKE, 1);
}

/* It begins with a greeting, to which the same is a good answer. */
static void *serve_window(void *unused)
{
    static char body[MESSAGE_SIZE_MAX];
    struct buffer reply = {0};
    struct exchange exchange = {.is_gvisor = true, .reply = &reply};
    const size_t head = offsetof(struct window, body) - offsetof(struct window, type);
    for (await_turn();;) {
        end_turn();
        await_turn();
        size_t size = smaller(window->size - head, sizeof body);
        exchange.request = reader_of(memcpy(body, window->body, size), size);
        answer_alone(&exchange, (enum message)window->type);
        size = reply.size - MESSAGE_HEADER_SIZE;
        memcpy(&window->type, reply.data + sizeof(uint32_t), sizeof window->type);
        memcpy(window->body, reply.data + MESSAGE_HEADER_SIZE, size);
        window->lent_count =
            exchange.lent >= 0 && send_with_descriptor(lending, "", 0, exchange.lent);
        window->size = (uint32_t)(head + size);
    }
    return unused;
}

static bool open_window(int socket)
{
    const uint64_t size = round_up(sizeof *window, 4 * KIB);
    const uint64_t reply[] = {16 | (uint64_t)MESSAGE_WINDOW << 32, 0, size};
    auto_close int memory = memfd_create("window", MFD_CLOEXEC);
    int ends[2];
    if (ftruncate(memory, (off_t)size) < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
        return false;
    auto_close int its = ends[1];
    lending = ends[0];
    window = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    return window != MAP_FAILED && pthread_create(&(pthread_t){0}, NULL, serve_window, NULL) == 0 &&
           send_with_descriptors(socket, reply, sizeof reply, (int[]){memory, its}, 2);
}

static bool serve_socket(int socket, struct exchange *exchange)
{
    static char message[MESSAGE_HEADER_SIZE + MESSAGE_SIZE_MAX];
    /* Nothing follows a request until it is answered, so one read mostly gives the whole. */
    ssize_t count = TEMP_FAILURE_RETRY(read(socket, message, sizeof message));
    size_t have = larger((size_t)count, MESSAGE_HEADER_SIZE);
    if (count <= 0 || !read_exactly(socket, message + count, have - (size_t)count))
        return false;
    struct reader header = reader_of(message, MESSAGE_HEADER_SIZE);
    size_t whole = MESSAGE_HEADER_SIZE + reader_number(&header, 4);
    enum message type = (enum message)reader_number(&header, 2);
    if (whole > sizeof message || whole < have ||
        !read_exactly(socket, message + have, whole - have))
        return false;
    if (type == MESSAGE_WINDOW && exchange->is_gvisor && !window)
        return open_window(socket);
    exchange->request = reader_of(message + MESSAGE_HEADER_SIZE, whole - MESSAGE_HEADER_SIZE);
    answer_alone(exchange, type);
    const struct buffer *reply = exchange->reply;
    return exchange->lent >= 0
               ? send_with_descriptor(socket, reply->data, reply->size, exchange->lent)
               : write_all(socket, reply->data, reply->size);
}

static void obey(int orders, bool is_gvisor)
{
    auto_close int file = receive_descriptor(orders);
    pthread_mutex_lock(&one_at_a_time);
    unsigned char code = file >= 0 && (is_gvisor ? restore_save(file) : restore_fits_in_guest())
                             ? 0
                             : (unsigned char)errno;
    pthread_mutex_unlock(&one_at_a_time);
    if (!write_all(orders, &code, 1))
        _exit(EXIT_FAILURE);
}

/* If the guest has ended or is broken, its supervisor finds out which. */
void transport_serve(int socket, int orders, bool is_gvisor)
{
    struct buffer reply = {0};
    struct exchange exchange = {is_gvisor, .reply = &reply};
    for (struct pollfd watched[] = {{socket, POLLIN}, {orders, POLLIN}};;) {
        if (poll(watched, COUNT_OF(watched), -1) < 0)
            continue;
        if (watched[0].revents && !serve_socket(socket, &exchange))
            close_fd(&watched[0].fd);
        if (watched[1].revents)
            obey(orders, is_gvisor);
    }
}
