#include <string.h>

#include "bundle/registry/push.h"
#include "bundle/store/arrival.h"
#include "cli/registry_options.h"
#include "cli/verbs.h"
#include "common/process/progress.h"
#include "server/moving/moving.h"

static bool push_sandbox(struct store *store, struct record *record, const struct reference *remote,
                         bool signs, const char *key_file, const struct registry_options *options,
                         struct error *error)
{
    auto_private_key struct private_key key = {0};
    struct digest pushed;
    struct traffic traffic = {0};
    if ((signs && !private_key_read(key_file, &key, error)) ||
        !move_send(store, record, remote, signs ? &key : NULL, &pushed, &traffic, error))
        return false;
    transfer_report(options, "Sent", remote, &pushed, &traffic);
    if (!options->json)
        progress_note("`hardtack resume %s` continues it on another machine", record->remote);
    return true;
}

bool verb_push(int argc, char **argv, struct error *error)
{
    struct registry_options options = {0};
    struct push push = {0};
    bool signs = false;
    const char *key_file = NULL;
    const struct option_row rows[] = {
        {"merge", 0, NULL, "keep the tag's snapshots of this disk for other hosts",
         .flag = &push.merge},
        {"sign", 0, NULL, "sign a sandbox, with the key that `sign` would use", .flag = &signs},
        {"key", 0, "FILE", "sign a sandbox with this private key", .text = &key_file},
        REGISTRY_ROWS(options),
        {0},
    };
    const struct usage usage = {
        .synopsis = "hardtack push [OPTIONS] REF|ID [REMOTE]",
        .description = "Sends a bundle to REMOTE, which is HOST/NAME[:TAG] and by default REF.\n"
                       "Only what the registry lacks is sent. Prints the digest that the tag got.\n"
                       "A paused sandbox moves: it no longer runs here, and `resume REMOTE` "
                       "continues it elsewhere.",
        .options = rows,
        .least_operands = 1,
        .most_operands = 2,
    };
    auto_arguments struct arguments arguments = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error))
        return false;
    char **operands = arguments.operands.items;
    auto_reference struct reference local = {0};
    auto_reference struct reference remote = {0};
    if ((strchr(operands[0], '/') && !reference_parse(operands[0], &local, error)) ||
        !remote_parse(operands[arguments.operands.count - 1], &remote, error))
        return false;
    if (!remote.tag)
        return fail_as(error, ERROR_USAGE, "a push needs a tag to set, and not a digest");
    registry_options_apply(&options, remote.host);

    auto_store struct store *store = NULL;
    auto_bundle struct bundle bundle = {0};
    if (!store_open(&store, error))
        return false;
    signs |= key_file != NULL;
    if (!bundle_open(store, operands[0], &bundle, error)) {
        auto_record struct record record = RECORD_INIT;
        auto_error struct error none = {0};
        if (error->kind == ERROR_FAILURE || local.host)
            return false;
        if (!record_open(store, operands[0], &record, &none)) {
            if (none.kind != ERROR_NOT_FOUND)
                error_move(error, &none);
            return false;
        }
        error_clear(error);
        return (!push.merge ||
                fail_as(error, ERROR_USAGE, "--merge is for bundles, and this is a sandbox")) &&
               push_sandbox(store, &record, &remote, signs, key_file, &options, error);
    }
    if (signs) {
        error_set(error, ERROR_USAGE, "--sign and --key are for sandboxes, and %s is a bundle",
                  operands[0]);
        return fail_hint(error, "use `hardtack sign` first, or name a sandbox by its id");
    }
    if (!bundle_complete(store, &bundle, error))
        return false;
    push.bundle = &bundle;
    push.remote = &remote;
    push.source = local.host ? &local : NULL;
    struct digest pushed;
    struct traffic traffic = {0};
    if (!registry_push(store, &push, &pushed, &traffic, error))
        return false;
    transfer_report(&options, "Sent", &remote, &pushed, &traffic);
    return true;
}
