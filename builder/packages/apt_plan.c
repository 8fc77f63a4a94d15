#include "builder/packages/apt_plan.h"

#include <string.h>

#include "builder/upstream/mirrors.h"
#include "common/base/hex.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/url.h"

/* The words are 'URL', NAME_VERSION_ARCHITECTURE.deb, the size, and SHA256:DIGEST. */
static bool add_file(const struct list *words, const char *url, struct lock_entry *entry,
                     struct error *error)
{
    auto_list struct list parts = {0};
    list_add_split(&parts, words->items[1], "_");
    if (parts.count != 3)
        return fail(error, "apt named a file that is no package");
    auto_free char *version = url_decode(parts.items[1]);
    auto_free char *source = mirror_source_of(url);
    struct pin pin = {.name = parts.items[0], .version = version, .source = source};
    const char *sha256 = words->count == 4 ? text_after(words->items[3], "SHA256:") : NULL;
    if (!sha256 || !hex_decode(sha256, pin.sha256.bytes, DIGEST_SIZE)) {
        auto_free char *name = text_printable(pin.name, strlen(pin.name));
        return fail(error, "the archive gives no SHA-256 for %s, so it cannot be pinned", name);
    }
    return parse_number(words->items[2], 0, INT64_MAX, &pin.size, error) &&
           lock_entry_add(entry, &pin, error);
}

bool apt_plan_parse(const char *plan, const char *passed_over, struct lock_entry *entry,
                    struct error *error)
{
    auto_list struct list lines = {0};
    list_add_split(&lines, plan, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        auto_list struct list words = {0};
        list_add_split(&words, lines.items[i], " ");
        if (words.count < 3 || strlen(words.items[0]) < 2 || *words.items[0] != '\'' ||
            !text_ends_with(words.items[0], "'"))
            continue;
        auto_free char *url = text_copy_span(words.items[0] + 1, strlen(words.items[0]) - 2);
        const char *path = text_after(url, "file:");
        if (passed_over && path && text_starts_with(path, passed_over))
            continue;
        if (!add_file(&words, url, entry, error))
            return false;
    }
    return true;
}

void apt_plan_choices(const char *plan, struct list *names)
{
    static const char note[] = "Note, selecting '";
    while ((plan = strstr(plan, note))) {
        plan += strlen(note);
        list_add_owned(names, text_copy_span(plan, strcspn(plan, "'\n")));
    }
}
