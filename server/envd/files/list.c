/* ListDir. Its reply is one sorted document, so it is held whole, as text and within a limit. */
#include <string.h>

#include "common/base/units.h"
#include "server/envd/files/entry.h"
#include "server/envd/files/files.h"
#include "server/envd/files/target.h"
#include "server/http/members.h"

/* About 200,000 entries. */
#define LISTING_SIZE_MAX (64 * MIB)

struct listing {
    const struct request *request;
    struct buffer texts; /* of each entry its path and its JSON, each with a NUL */
    size_t *starts;
    size_t count;
};

static void listing_clear(struct listing *listing)
{
    buffer_clear(&listing->texts);
    free(listing->starts);
}

static bool add_entry(void *context, const struct file_entry *entry, struct error *error)
{
    struct listing *listing = context;
    json_auto_t *json = entry_to_json(entry);
    auto_free char *text = json_canonical(json);
    *ARRAY_APPEND(listing->starts, listing->count) = listing->texts.size;
    buffer_add(&listing->texts, entry->path, strlen(entry->path) + 1);
    buffer_add(&listing->texts, text, strlen(text) + 1);
    if (listing->texts.size > LISTING_SIZE_MAX)
        return fail_as(error, ERROR_USAGE, "the listing is larger than %s: ask for less depth",
                       show_size(LISTING_SIZE_MAX).text);
    return !request_is_abandoned(listing->request) || fail(error, "the client has gone");
}

/* A slash comes before every other byte, so that a folder is followed by what it holds. */
static int rank(char byte)
{
    return byte == '/' ? 1 : 2 * (unsigned char)byte;
}

static int compare_paths(const void *first_start, const void *second_start, void *texts)
{
    const char *first = (const char *)texts + *(const size_t *)first_start;
    const char *second = (const char *)texts + *(const size_t *)second_start;
    while (*first && *first == *second) {
        first++;
        second++;
    }
    return rank(*first) - rank(*second);
}

bool filesystem_list_dir(struct request *request, struct error *error)
{
    auto_target struct target target = {0};
    CLEANUP(listing_clear) struct listing listing = {.request = request};
    uint64_t depth = 0;
    if (!target_read(request, "path", &target, error) ||
        !member_number(target.message, "depth", 0, UINT32_MAX, &depth, error))
        return false;
    if (!files_list(&target.file, larger(depth, 1), add_entry, &listing, error))
        return fail_file(error);
    if (listing.count > 0)
        qsort_r(listing.starts, listing.count, sizeof *listing.starts, compare_paths,
                listing.texts.data);

    auto_buffer struct buffer reply = {0};
    buffer_add_text(&reply, "{\"entries\":[");
    for (size_t i = 0; i < listing.count; i++) {
        const char *path = listing.texts.data + listing.starts[i];
        buffer_add_format(&reply, "%s%s", i > 0 ? "," : "", path + strlen(path) + 1);
    }
    buffer_add_text(&reply, "]}");
    return reply_bytes(request, 200, "application/json", reply.data, reply.size);
}
