#include "network/proxy/connection.h"

#include <openssl/err.h>
#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/loop.h"
#include "network/proxy/talk.h"
#include "network/proxy/tls.h"

/* One side is not read while so much waits for the other. */
#define WAITING_MAX (128 * KIB)
#define RECORD_SIZE 16384

struct side {
    int socket;
    SSL *tls;
    short awaits; /* of poll()'s events */
    bool has_ended;
    bool has_said_so;
    bool is_deaf;
    bool was_told_of_end;
};

struct connection {
    struct handover handover;
    struct refusals *log;
    enum {
        GREETING_SERVER,
        GREETING_GUEST,
        TALKING,
        DRAINING, /* a close with unread bytes could lose the guest its last reply */
        CLOSED,
    } stage;
    bool has_more; /* that it can do without waiting */
    struct side guest;
    struct side server;
    char *fault;
    struct talk talk;
};

struct connection *connection_new(const struct handover *handover, json_t *const *secrets,
                                  struct refusals *log)
{
    struct connection *made = allocate(sizeof *made);
    *made = (struct connection){
        .handover = *handover,
        .log = log,
        .has_more = true,
        .guest = {handover->guest},
        .server = {handover->server, tls_to_server(handover->server, handover->name)},
        .talk = {made->handover.name, handover->port, secrets}};
    made->stage = made->server.tls ? GREETING_SERVER : CLOSED;
    talk_begin(&made->talk);
    return made;
}

static void note(const struct connection *connection, const char *reason)
{
    auto_free char *what =
        text_format("https to %s:%u", connection->handover.name, connection->handover.port);
    refusals_add(connection->log, monotonic_ms(), what, reason);
}

/* Of a call that has not succeeded. If it only has to wait, the loop will. */
static bool has_failed(struct side *side, int result)
{
    int kind = SSL_get_error(side->tls, result);
    side->awaits |= kind == SSL_ERROR_WANT_READ    ? POLLIN
                    : kind == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                   : 0;
    return kind != SSL_ERROR_WANT_READ && kind != SSL_ERROR_WANT_WRITE;
}

static const char *reason_of_failure(void)
{
    return ERR_reason_error_string(ERR_peek_error()) ?: "the connection was closed";
}

/* A client fails on a server that is not verified, as it would without us, or else is told why. */
static void greet_server(struct connection *connection)
{
    struct side *server = &connection->server;
    int result = SSL_do_handshake(server->tls);
    if (result != 1 && !has_failed(server, result))
        return;
    long verdict = SSL_get_verify_result(server->tls);
    if (result != 1) {
        connection->talk.fault = connection->fault =
            verdict != X509_V_OK
                ? text_format("the host does not trust the server's certificate: %s",
                              X509_verify_cert_error_string(verdict))
                : text_format("TLS with the server failed: %s", reason_of_failure());
        note(connection, connection->fault);
    }
    if (result == 1 || verdict != X509_V_OK)
        connection->guest.tls =
            tls_to_guest(connection->guest.socket, connection->handover.name, result == 1);
    connection->stage = connection->guest.tls ? GREETING_GUEST : CLOSED;
}

static void greet_guest(struct connection *connection)
{
    int result = SSL_do_handshake(connection->guest.tls);
    if (result == 1) {
        connection->stage = TALKING;
    } else if (has_failed(&connection->guest, result)) {
        auto_free char *reason =
            ERR_GET_REASON(ERR_peek_error()) == SSL_R_NO_APPLICATION_PROTOCOL
                ? text_copy(
                      "a host that gets secrets takes HTTP/1, which the client does not offer")
                : text_format("TLS with the client failed: %s", reason_of_failure());
        if (!connection->fault)
            note(connection, reason);
        connection->stage = DRAINING;
    }
}

/* True if it stopped only because it has enough. */
static bool receive(struct side *side, struct buffer *input, const struct buffer *output)
{
    size_t before = input->size;
    while (!side->has_ended && input->size + output->size < WAITING_MAX) {
        ERR_clear_error();
        int count = SSL_read(side->tls, buffer_reserve(input, RECORD_SIZE), RECORD_SIZE);
        if (count <= 0) {
            side->has_ended = has_failed(side, count);
            side->has_said_so = SSL_get_error(side->tls, count) == SSL_ERROR_ZERO_RETURN;
            return false;
        }
        buffer_commit(input, (size_t)count);
    }
    return input->size > before;
}

/* True if it has made room. */
static bool send_some(struct side *side, struct buffer *output)
{
    size_t sent = 0;
    for (int count = 1; !side->is_deaf && sent < output->size && count > 0;) {
        ERR_clear_error();
        count = SSL_write(side->tls, output->data + sent, (int)(output->size - sent));
        sent += count > 0 ? (size_t)count : 0;
        side->is_deaf = count <= 0 && has_failed(side, count);
    }
    buffer_drop(output, side->is_deaf ? output->size : sent);
    return sent > 0 || side->is_deaf;
}

static void carry(struct connection *connection)
{
    struct talk *talk = &connection->talk;
    struct side *guest = &connection->guest;
    struct side *server = &connection->server;
    size_t held = talk->from_guest.size + talk->to_server.size;
    bool was_full = held >= WAITING_MAX || talk->to_guest.size >= WAITING_MAX;
    if (talk->end == TALK_GOES_ON) {
        connection->has_more = receive(guest, &talk->from_guest, &talk->to_server);
        if (!connection->fault)
            connection->has_more |= receive(server, &talk->from_server, &talk->to_guest);
        talk_advance(talk);
        if (server->has_ended)
            talk_lose_server(talk, server->has_said_so);
        if (talk->objection && !connection->fault)
            note(connection, talk->objection);
    }
    bool has_room = talk->to_server.size > 0 && send_some(server, &talk->to_server);
    has_room |= talk->to_guest.size > 0 && send_some(guest, &talk->to_guest);
    connection->has_more |= was_full && has_room;

    /* A guest may end its half, and still wait for its reply. */
    bool has_said_all = guest->has_ended && talk->to_server.size == 0;
    bool waits = talk->end == TALK_GOES_ON && (talk->has_asked || talk->is_upgraded);
    if (has_said_all && waits && talk->from_guest.size == 0 && !server->was_told_of_end) {
        ERR_clear_error();
        int result = SSL_shutdown(server->tls);
        server->was_told_of_end = result >= 0 || has_failed(server, result);
    }
    if (guest->is_deaf ||
        (has_said_all && !waits && talk->end == TALK_GOES_ON && talk->to_guest.size == 0)) {
        connection->stage = CLOSED;
    } else if (talk->end != TALK_GOES_ON && talk->to_guest.size == 0) {
        ERR_clear_error();
        int result = talk->end == TALK_OVER ? SSL_shutdown(guest->tls) : 0;
        if (result >= 0 || has_failed(guest, result))
            connection->stage = DRAINING;
    }
}

static void drain(struct connection *connection)
{
    char ignored[RECORD_SIZE];
    close_fd(&connection->server.socket);
    shutdown(connection->guest.socket, SHUT_WR);
    ssize_t count = read(connection->guest.socket, ignored, sizeof ignored);
    connection->guest.awaits = POLLIN;
    if (count == 0 || (count < 0 && errno != EAGAIN))
        connection->stage = CLOSED;
}

static void step(struct connection *connection)
{
    static void (*const stages[])(struct connection *) = {greet_server, greet_guest, carry, drain};
    connection->has_more = false;
    connection->guest.awaits = connection->server.awaits = 0;
    for (unsigned stage = 0; stage < CLOSED; stage++) {
        ERR_clear_error();
        if (connection->stage == stage)
            stages[stage](connection);
    }
}

bool connection_advance(struct connection *connection)
{
    struct side *sides[] = {&connection->guest, &connection->server};
    if (connection->has_more || loop_found(sides[0]->socket) || loop_found(sides[1]->socket))
        step(connection);
    if (connection->stage != CLOSED && !(loop_found(sides[0]->socket) & POLLHUP)) {
        loop_watch(sides[0]->socket, sides[0]->awaits | POLLHUP);
        loop_watch(sides[1]->socket, sides[1]->awaits);
        if (connection->has_more)
            loop_again();
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        SSL_free(sides[i]->tls);
        close_fd(&sides[i]->socket);
    }
    talk_clear(&connection->talk);
    free(connection->fault);
    free(connection);
    return false;
}
