/* Pinning a base. Its entry's request is the suite, and then the author's mirror if there is one.
 */
#include "builder/packages/distribution.h"

#include <string.h>

#include "builder/packages/apt_plan.h"
#include "builder/packages/downloads.h"
#include "builder/packages/fetch.h"
#include "builder/packages/host_apt.h"
#include "builder/upstream/mirrors.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/userinfo.h"
#include "common/files/io.h"

/* A .deb is an ar archive, and the time in its first header is when the package was made. */
#define AR_TIME_OFFSET 24
#define AR_TIME_SIZE 12

const char *distribution_mirror(const struct lock_entry *base)
{
    return base->request.count > 1 ? base->request.items[1] : NULL;
}

void distribution_sources(const struct lock_entry *base, bool for_host, struct list *sources)
{
    const char *suite = base->request.items[0];
    bool is_ubuntu = text_equal(base->kind, "ubuntu");
    const char *components = is_ubuntu ? "main universe" : "main";
    if (distribution_mirror(base)) {
        list_add_format(sources, "%s %s %s", distribution_mirror(base), suite, components);
        return;
    }
    const struct {
        enum archive archive;
        const char *ending;
    } parts[] = {
        {is_ubuntu ? ARCHIVE_UBUNTU : ARCHIVE_DEBIAN, ""},
        {is_ubuntu ? ARCHIVE_UBUNTU : ARCHIVE_DEBIAN, "-updates"},
        {is_ubuntu ? ARCHIVE_UBUNTU : ARCHIVE_DEBIAN_SECURITY, "-security"},
    };
    size_t count = text_equal(suite, "sid") || text_equal(suite, "unstable") ? 1 : 3;
    for (size_t i = 0; i < count; i++)
        list_add_format(sources, "%s %s%s %s",
                        for_host ? upstream()->mirrors[parts[i].archive]
                                 : upstream()->homes[parts[i].archive],
                        suite, parts[i].ending, components);
}

/* Only the author's mirror is fetched from, whatever else a lock may name. */
static void make_sources_relative(struct lock_entry *base)
{
    for (size_t i = 0; i < base->pin_count; i++) {
        struct pin *pin = &base->pins[i];
        enum archive archive;
        auto_free char *url = mirror_url_of(pin->source, &archive);
        auto_free char *bare = userinfo_remove(url ? url : pin->source);
        const char *path = text_after(bare, distribution_mirror(base));
        if (path) {
            free(pin->source);
            pin->source = text_format("mirror:%s", path + strspn(path, "/"));
        }
    }
}

static bool find_epoch(const struct packages *packages, struct lock_entry *base,
                       struct error *error)
{
    if (!fetch_pins(packages, base, distribution_mirror(base), error))
        return false;
    uint64_t epoch = 1;
    for (size_t i = 0; i < base->pin_count; i++) {
        auto_close int fd = -1;
        char time[AR_TIME_SIZE + 1] = "";
        if (!pin_open(packages, &base->pins[i], &fd, error))
            return false;
        if (read_exactly_at(fd, time, AR_TIME_SIZE, AR_TIME_OFFSET))
            epoch = larger(epoch, smaller(strtoull(time, NULL, 10), UINT32_MAX));
    }
    base->details = json_pack("{sI}", "epoch", (json_int_t)epoch);
    return true;
}

bool distribution_plan(const struct packages *packages, const struct lock_entry *base,
                       const struct list *more, struct lock_entry *pins, struct error *error)
{
    /*
     * This is the set that container images hold. usr-is-merged, where it exists, spares the
     * usrmerge package and the whole of Perl behind it.
     */
    auto_list struct list argv = {0};
    list_add_each(&argv, "apt-get", APT_PLAN_OPTIONS, "install",
                  "?or(?essential,?priority(required),?exact-name(apt),?exact-name(usr-is-merged))",
                  NULL);
    list_extend(&argv, more);
    auto_list struct list sources = {0};
    distribution_sources(base, true, &sources);

    auto_task struct task *task = task_begin("resolve %s %s", base->kind, base->request.items[0]);
    auto_host_apt struct host_apt apt = {0};
    auto_buffer struct buffer plan = {0};
    if (!host_apt_open(packages->store, base->kind, &sources, &apt, error) ||
        !host_apt_run(&apt, &argv, &plan, error) ||
        !apt_plan_parse(buffer_text(&plan), NULL, pins, error))
        return false;
    task_succeed(task);
    return true;
}

static bool resolve(const struct packages *packages, struct lock_entry *base, struct error *error)
{
    auto_list struct list more = {0};
    if (distribution_mirror(base) && text_starts_with(distribution_mirror(base), "https:"))
        list_add(&more, "ca-certificates");
    if (!distribution_plan(packages, base, &more, base, error))
        return false;
    if (distribution_mirror(base))
        make_sources_relative(base);
    return find_epoch(packages, base, error);
}

bool distribution_pin(const struct packages *packages, const char *distribution, const char *suite,
                      const char *mirror, struct lock_entry **base, struct error *error)
{
    auto_list struct list request = {0};
    list_add(&request, suite);
    if (mirror) {
        if (userinfo_find(mirror, &(size_t){0})) {
            error_set(error, ERROR_FAILURE,
                      "a mirror's password or token would be left in the image");
            return fail_hint(
                error, "name such a mirror in %s instead",
                archives[text_equal(distribution, "ubuntu") ? ARCHIVE_UBUNTU : ARCHIVE_DEBIAN]
                    .variable);
        }
        list_add_owned(&request,
                       text_copy_span(mirror, strlen(mirror) - text_ends_with(mirror, "/")));
    }
    return lock_claim(packages->lock, distribution, &request, base, error) &&
           downloads_resolve(packages, *base, resolve, error);
}

uint64_t distribution_epoch(const struct lock_entry *base)
{
    json_int_t epoch = json_integer_value(json_object_get(base->details, "epoch"));
    return epoch > 0 && epoch <= UINT32_MAX ? (uint64_t)epoch : 1;
}
