#include "builder/packages/plans.h"

#include <string.h>

#include "builder/packages/requirements.h"
#include "common/base/base64.h"
#include "common/base/cleanup.h"
#include "common/base/hex.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/userinfo.h"

/* Lines read "(1/2) Installing NAME (VERSION)" or "( 2/12) Upgrading NAME@TAG (OLD -> NEW)". */
void apk_plan_parse(const char *output, struct list *planned)
{
    auto_list struct list lines = {0};
    list_add_split(&lines, output, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *rest = *lines.items[i] == '(' ? strchr(lines.items[i], ')') : NULL;
        auto_list struct list words = {0};
        list_add_split(&words, rest ? rest : "", " ()\r");
        if (!rest || words.count < 3 || strpbrk(rest, "/="))
            continue;
        const char *verb = words.items[0];
        words.items[1][strcspn(words.items[1], "@")] = '\0';
        if (text_equal(verb, "Installing") || text_equal(verb, "Upgrading") ||
            text_equal(verb, "Downgrading") || text_equal(verb, "Replacing"))
            pairs_set(planned, words.items[1], words.items[words.count - 1]);
    }
}

void apk_world_merge(const char *before, struct list *world)
{
    static const char constraint[] = "@<>=~";
    auto_list struct list old = {0};
    list_add_split(&old, before, " \n");
    size_t new_count = world->count;
    for (size_t i = 0; i < old.count; i++) {
        size_t length = strcspn(old.items[i], constraint);
        bool replaced = false;
        for (size_t j = 0; j < new_count; j++)
            replaced |= strcspn(world->items[j], constraint) == length &&
                        strncmp(world->items[j], old.items[i], length) == 0;
        if (!replaced)
            list_add(world, old.items[i]);
    }
    list_sort(world);
}

bool pip_plan_from_report(json_t *report, json_t **plan, struct error *error)
{
    *plan = json_array();
    json_t *items = json_object_get(report, "install");
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *name = NULL;
        const char *version = NULL;
        const char *url = NULL;
        const char *hash = "";
        const char *system = NULL;
        const char *commit = NULL;
        const char *subfolder = NULL;
        int direct = false;
        if (!json_take_apart(json_array_get(items, i), "pip's report", error,
                             "{s{ss ss} s?b s{ss s?s s?{s?s} s?{ss ss}}}", "metadata", "name",
                             &name, "version", &version, "is_direct", &direct, "download_info",
                             "url", &url, "subdirectory", &subfolder, "archive_info", "hash", &hash,
                             "vcs_info", "vcs", &system, "commit_id", &commit))
            return false;
        auto_free char *address = userinfo_remove(url);
        auto_free char *checkout =
            commit ? text_format("%s @ %s+%s@%s%s%s", name, system, address, commit,
                                 subfolder ? "#subdirectory=" : "", subfolder ? subfolder : "")
                   : NULL;
        json_array_append_new(*plan,
                              json_pack("{ss ss ss ss* sb ss*}", "name", name, "version", version,
                                        "url", address, "sha256", text_after(hash, "sha256="),
                                        "direct", direct, "commit", checkout));
    }
    return true;
}

/* Names are NAME-VERSION-TAGS.whl, or NAME-VERSION.tar.gz where NAME may hold dashes. */
json_t *pip_plan_from_names(const struct list *names)
{
    json_t *plan = json_array();
    for (size_t i = 0; i < names->count; i++) {
        const char *file = names->items[i];
        bool is_wheel = text_ends_with(file, ".whl");
        const char *dash = is_wheel ? strchr(file, '-') : strrchr(file, '-');
        if (!dash || !is_python_archive(file))
            continue;
        const char *tar = strstr(dash, ".tar.");
        const char *end = is_wheel ? strchrnul(dash + 1, '-') : tar ? tar : strrchr(dash, '.');
        json_array_append_new(plan, json_pack("{ss% ss% ss}", "name", file, (size_t)(dash - file),
                                              "version", dash + 1, (size_t)(end - dash - 1), "url",
                                              file));
    }
    return plan;
}

const char *npm_name_of_place(const char *place)
{
    static const char folder[] = "node_modules/";
    const char *name = NULL;
    for (const char *next = place; (next = strstr(next, folder)); next = name) {
        name = next + strlen(folder);
        if (next != place && next[-1] != '/')
            return NULL;
    }
    if (!name || *name == '\0' || *name == '.' || *name == '-')
        return NULL;
    const char *slash = strchr(name, '/');
    bool is_scoped =
        *name == '@' && slash && slash[1] && slash[1] != '.' && !strchr(slash + 1, '/');
    return is_scoped || (*name != '@' && !slash) ? name : NULL;
}

/* npm spells every repository of the large forges as ssh://git@HOST, which is no secret. */
static void remove_userinfo(json_t *value)
{
    const char *text = json_string_value(value);
    auto_free char *bare = text && !strstr(text, "ssh://git@") ? userinfo_remove(text) : NULL;
    if (bare)
        json_string_set(value, bare);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(value, key, member) {
        remove_userinfo(member);
    }
}

bool npm_plan_from_lock(json_t *package_lock, json_t **plan, struct error *error)
{
    *plan = json_deep_copy(json_object_get(package_lock, "packages"));
    if (!json_is_object(json_object_get(*plan, "")))
        return fail(error, "the image's npm is too old: version 7 or later is needed");
    remove_userinfo(*plan);
    auto_free char *whole = json_canonical(*plan);
    const char *place = NULL;
    json_t *package = NULL;
    json_object_foreach(*plan, place, package) {
        /* Without an address, npm asks the host's registry: wrong for what was wanted by address.
         */
        const char *url = json_string_value(json_object_get(package, "resolved")) ?: "";
        auto_free char *wanted = text_format("\"%s\":\"%s\"", npm_name_of_place(place) ?: "", url);
        if (text_starts_with(url, "http") && strstr(url, "/-/") && !strstr(whole, wanted))
            json_object_del(package, "resolved");
        json_object_del(package, "funding");
        json_object_del(package, "deprecated");
    }
    return true;
}

char *npm_cache_path(const char *integrity)
{
    const char *encoded = text_after(integrity, "sha512-");
    const char *algorithm = encoded ? "sha512" : "sha1";
    size_t size = encoded ? 64 : 20;
    encoded = encoded ? encoded : text_after(integrity, "sha1-");
    if (!encoded)
        return NULL;
    auto_free char *first = text_copy_span(encoded, strcspn(encoded, " "));
    auto_buffer struct buffer bytes = {0};
    auto_error struct error malformed = {0};
    if (!base64_decode(first, &bytes, &malformed) || bytes.size != size)
        return NULL;
    auto_free char *hex = allocate(2 * size + 1);
    hex_encode(bytes.data, size, hex);
    return text_format("_cacache/content-v2/%s/%.2s/%.2s/%s", algorithm, hex, hex + 2, hex + 4);
}
