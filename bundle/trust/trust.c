#include "bundle/trust/trust.h"

#include <string.h>

#include "bundle/store/parts.h"
#include "bundle/trust/policy.h"
#include "common/base/text.h"
#include "common/process/progress.h"

/* A snapshot's manifest leads to its config, which names its portable part and its profile. */
char *part_statement(const struct part *part)
{
    return text_format("hardtack signature 1\n%s %s\n", part->is_snapshot ? "snapshot" : "portable",
                       digest_name(&part->manifest.digest).text);
}

static bool is_signed_by(const struct part *part, const char *public_key)
{
    const char *signature = pairs_get(&part->signatures, public_key);
    auto_free char *statement = part_statement(part);
    return signature && key_verifies(public_key, statement, signature);
}

void part_signers(const struct part *part, struct list *public_keys)
{
    for (size_t i = 0; i < part->signatures.count; i++) {
        const char *pair = part->signatures.items[i];
        auto_free char *key = text_copy_span(pair, strcspn(pair, "="));
        if (is_signed_by(part, key))
            list_add(public_keys, key);
    }
}

static bool is_signed_by_any(const struct part *part, const struct list *public_keys)
{
    for (size_t i = 0; i < public_keys->count; i++) {
        if (is_signed_by(part, public_keys->items[i]))
            return true;
    }
    return false;
}

static bool refuse(const struct part *portable, const struct demand *demand,
                   const struct list *public_keys, struct error *error)
{
    const char *problem =
        portable->signatures.count == 0 ? "is not signed" : "is signed by other keys only";
    for (size_t i = 0; i < public_keys->count; i++) {
        if (pairs_get(&portable->signatures, public_keys->items[i]))
            problem = "has a signature that does not match its contents";
    }
    auto_free char *files = list_join(&demand->key_files, " or ");
    error_set(error, ERROR_FAILURE, "the bundle %s, and %s requires a signature by %s", problem,
              demand->source, files);
    return fail_hint(error,
                     "check the key, or have the publisher run `hardtack sign` and share it again");
}

static bool apply_demand(const struct demand *demand, struct index *index, struct error *error)
{
    auto_list struct list public_keys = {0};
    for (size_t i = 0; i < demand->key_files.count; i++) {
        struct public_key key;
        if (!public_key_read(demand->key_files.items[i], &key, error))
            return fail_context(error, "%s", demand->source);
        list_add(&public_keys, key.text);
    }
    if (!is_signed_by_any(&index->parts[0], &public_keys))
        return refuse(&index->parts[0], demand, &public_keys, error);

    size_t kept = 1;
    for (size_t i = 1; i < index->part_count; i++) {
        if (is_signed_by_any(&index->parts[i], &public_keys))
            index->parts[kept++] = index->parts[i];
        else
            part_clear(&index->parts[i]);
    }
    index->part_count = kept;
    return true;
}

static bool apply_demands(const struct demands *demands, struct index *index, struct error *error)
{
    for (size_t i = 0; i < demands->count; i++) {
        if (!apply_demand(&demands->items[i], index, error))
            return false;
    }
    return true;
}

static void tell_of_unsigned(size_t count)
{
    if (count > 0)
        progress_note("passing over %zu snapshot%s that no trusted key has signed", count,
                      count == 1 ? "" : "s");
}

bool trust_check_index(const char *reference, const struct list *key_files, struct index *index,
                       struct error *error)
{
    auto_demands struct demands demands = {0};
    size_t before = index->part_count;
    if (!policy_demands(reference, key_files, &demands, error) ||
        !apply_demands(&demands, index, error))
        return false;
    tell_of_unsigned(before - index->part_count);
    return true;
}

bool trust_check(struct store *store, const char *reference, const struct list *key_files,
                 struct bundle *bundle, struct error *error)
{
    auto_demands struct demands demands = {0};
    auto_index struct index index = {0};
    if (!policy_demands(reference, key_files, &demands, error))
        return false;
    if (demands.count == 0)
        return true;
    if (!index_load(store, NULL, &bundle->digest, &index, error) ||
        !apply_demands(&demands, &index, error))
        return false;
    tell_of_unsigned(bundle_keep_snapshots(bundle, &index));
    return true;
}
