/*
 * Reads what a guest sends on one connection, to learn which site it asks for: many sites share an
 * address, and tell themselves apart by TLS's server name or HTTP's Host. The bytes come in order,
 * cut anywhere. The reader objects no later than at the byte that would let a server act, so all
 * before it may be passed on at once, and a protocol that is neither TLS nor HTTP is never delayed.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/reader.h"

/* Of a line of HTTP, or a ClientHello. Servers take less. */
#define SITE_MESSAGE_MAX 65536
/* TLS that begins within so many bytes of another protocol is read too, as after STARTTLS. */
#define SITE_PRELUDE_MAX 4096
#define TLS_RECORD_HEADER_SIZE 5
#define TLS_RECORD_HANDSHAKE 22

enum site_stage {
    SITE_OPENING, /* in the first line, if this is a protocol of lines at all */
    SITE_PRELUDE,
    SITE_TLS,
    SITE_REQUEST_LINE,
    SITE_HEADERS,
    SITE_CHUNK_SIZE,
    SITE_CHUNK_END,
    SITE_TRAILERS,
    SITE_DONE, /* nothing that follows can be read, or it has objected */
};

struct site_reader {
    /* Hears each name, in lower case and with no port or final dot. */
    bool (*allows)(void *context, const char *name);
    void *context;
    const char *objection; /* for the log */

    enum site_stage stage;
    struct buffer held; /* the line or the handshake message so far */
    uint64_t skipped;   /* so many more bytes are a body, or a record of no interest */
    size_t opening_size;
    unsigned char latest[TLS_RECORD_HEADER_SIZE + 1];
    bool has_shown_name;
    struct {
        unsigned char header[TLS_RECORD_HEADER_SIZE];
        size_t header_size;
        size_t record_left;
        bool is_late; /* after a prelude, which may only have looked like the start of TLS */
        bool has_greeted;
        bool awaits_reply;
    } tls;
    struct site_request {
        uint64_t length;
        bool has_length;
        bool is_chunked;
        bool may_be_chunked;
        bool has_host;
        bool may_switch; /* another protocol may follow it */
    } request;
};

/* Both are false once there is an objection. The second is for the end of the guest's bytes. */
bool site_read(struct site_reader *site, const void *data, size_t size);
bool site_end(struct site_reader *site);
/* Hears a segment from the server, which tells whether TLS's greeting is over. */
void site_hear_reply(struct site_reader *site, const void *data, size_t size);
/* Whether the bytes so far may be the start of a ClientHello. */
bool site_may_yet_greet(const struct site_reader *site);
void site_clear(struct site_reader *site);

/* Whether a datagram may be QUIC, which hides its server name from a passing look. */
bool site_is_quic(struct reader datagram, uint16_t port);

/* Between site.c, site_tls.c and site_http.c. */
void site_object(struct site_reader *site, const char *objection);
void site_show_name(struct site_reader *site, const char *name, size_t length);
void site_read_tls(struct site_reader *site, struct reader *input);
void site_read_http(struct site_reader *site, struct reader *input);
/* These look at `held`. The first is for a line that is not whole. */
bool site_begins_as_request(const struct site_reader *site);
bool site_holds_request(const struct site_reader *site);
void site_take_line(struct site_reader *site);
