/* Where a worker does more than a server on one machine, whose `fleet` is NULL. */
#pragma once

#include "common/base/buffer.h"
#include "server/server.h"

struct build_record;

struct fleet {
    /* Whenever a store has been opened. */
    bool (*prepare_store)(const struct server *server, struct error *error);

    /*
     * Before a request opens a sandbox that does not run here: brings the store's copy up to date,
     * or fails if it is another worker's. `lost` is RELAY_LOST, or NULL. One that traffic would not
     * wake is not pulled, and that is ERROR_NOT_RUNNING.
     */
    bool (*fetch_sandbox)(const struct server *server, const char *id, const char *lost,
                          struct error *error);
    /* Around a start. A new sandbox has `wanted.sandboxes`. The end is called whatever happened. */
    bool (*begin_start)(const struct server *server, const char *id, struct load wanted,
                        struct error *error);
    void (*end_start)(const struct server *server, const char *id, bool has_begun);
    /* After one has been killed, by a request that was about another. */
    bool (*settle)(const struct server *server, const char *id, struct error *error);
    /* Whether it has been paused to go on at another worker. */
    bool (*has_left)(const char *id);

    /*
     * Brings the store's templates up to date, as far as a client's name for one concerns them. A
     * name with no tag means the default one, unless `wants_all`.
     */
    bool (*fetch_template)(const struct server *server, const char *name, bool wants_all,
                           struct error *error);
    /* Gives the tags of `record` to its bundle. The record has an id if it is in the history. */
    bool (*publish)(const struct server *server, const struct build_record *record,
                    struct error *error);
    /* It pulls nothing. A NULL tag is all of them. */
    bool (*withdraw)(const struct server *server, const char *name, const char *tag, bool *found,
                     struct error *error);

    /*
     * Room in the team's quota of disk, until the `claim` is ended. `left` gets what was free
     * before. A claim lapses if its worker falls silent, or can wait no longer to stop.
     */
    bool (*claim_disk)(const struct server *server, uint64_t size, char **claim, uint64_t *left,
                       struct error *error);
    bool (*claim_holds)(const char *claim);
    void (*end_claim)(const struct server *server, const char *claim);

    void (*add_metrics)(struct buffer *text);
};
