#include "builder/steps/leaks.h"

#include <string.h>

#include "builder/image/layer.h"
#include "common/memory.h"
#include "common/progress.h"
#include "common/text.h"

/* Anything shorter turns up by chance. */
#define SOUGHT_LENGTH_MIN 6

struct search {
    struct list sought;
    size_t longest;
    struct buffer window; /* a file's latest bytes, as a secret may span two pieces */
    bool found;
    bool refuses;
};

static void search_clear(struct search *search)
{
    list_clear(&search->sought);
    buffer_clear(&search->window);
}

static bool search_piece(void *context, uint64_t offset, const void *bytes, size_t size,
                         struct error *error)
{
    (void)offset;
    (void)error;
    struct search *search = context;
    buffer_add(&search->window, bytes, size);
    for (size_t i = 0; i < search->sought.count && !search->found; i++) {
        const char *text = search->sought.items[i];
        search->found = memmem(search->window.data, search->window.size, text, strlen(text));
    }
    if (search->window.size > search->longest)
        buffer_drop(&search->window, search->window.size - search->longest);
    return true;
}

static bool search_file(void *context, enum change change, const struct entry *entry,
                        struct error *error)
{
    struct search *search = context;
    if (change != CHANGE_ADD || entry->hard_link || !S_ISREG(entry->mode))
        return true;
    search->found = false;
    buffer_clear(&search->window);
    if (!entry_visit_data(entry, search_piece, search, error))
        return false;
    if (!search->found)
        return true;
    auto_free char *path = text_printable(entry->path, strlen(entry->path));
    if (!search->refuses) {
        progress_note("warning: the step wrote a secret into %s, which is part of the image", path);
        return true;
    }
    error_set(error, ERROR_FAILURE, "the step wrote the password of a proxy or mirror into %s",
              path);
    return fail_hint(error, "remove that file in the same `run` step, or build with an address "
                            "that holds no password");
}

bool leaks_refuse_passwords(int layer, const struct list *passwords, struct error *error)
{
    CLEANUP(search_clear) struct search search = {.refuses = true};
    /* As it stands in an address: the bare word could be one that any file holds. */
    for (size_t i = 0; i < passwords->count; i++) {
        size_t length = strlen(passwords->items[i]) + strlen(":@");
        if (length >= SOUGHT_LENGTH_MIN) {
            list_add_format(&search.sought, ":%s@", passwords->items[i]);
            search.longest = larger(search.longest, length);
        }
    }
    return search.sought.count == 0 || layer_read(layer, search_file, &search, error);
}

bool leaks_report(int layer, const struct list *secrets, struct error *error)
{
    CLEANUP(search_clear) struct search search = {0};
    for (size_t i = 0; i < secrets->count; i++) {
        size_t length = strlen(secrets->items[i]);
        /* The lines around a PEM key are the same for every key. */
        if (length >= SOUGHT_LENGTH_MIN && strncmp(secrets->items[i], "-----", 5) != 0) {
            list_add(&search.sought, secrets->items[i]);
            search.longest = larger(search.longest, length);
        }
    }
    return search.sought.count == 0 || layer_read(layer, search_file, &search, error);
}
