/* The guest's kernel, whatever the base and the host: Debian's 6.12 cloud kernel, or its source. */
#include <string.h>

#include "builder/packages/apt_plan.h"
#include "builder/packages/downloads.h"
#include "builder/packages/fetch.h"
#include "builder/packages/host_apt.h"
#include "builder/packages/lean_kernel.h"
#include "builder/upstream/mirrors.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#define DEFAULT_REQUEST "6.12-cloud-amd64"
#define LEAN_REQUEST "6.12-lean"
#define SOURCE_PACKAGE "linux-source-6.12"

/* A meta package depends on the newest build, whose name changes with each release. */
static const struct origin {
    enum archive archive;
    const char *suite;
    const char *meta_package;
} origins[] = {
    {ARCHIVE_DEBIAN_SECURITY, "bookworm-security", "linux-image-6.12-cloud-amd64"},
    {ARCHIVE_DEBIAN_SECURITY, "trixie-security", "linux-image-cloud-amd64"},
    {ARCHIVE_DEBIAN, "trixie", "linux-image-cloud-amd64"},
};

static bool find_image(struct host_apt *apt, const struct origin *origin, struct list *names,
                       struct error *error)
{
    auto_list struct list ask = {0};
    list_add_each(&ask, "apt-cache", "depends", origin->meta_package, NULL);
    auto_buffer struct buffer relations = {0};
    if (!host_apt_run(apt, &ask, &relations, error))
        return false;
    const char *found = strstr(buffer_text(&relations), "Depends: linux-image-");
    if (!found)
        return fail(error, "%s has no kernel behind %s", origin->suite, origin->meta_package);
    found += strlen("Depends: ");
    list_add_owned(names, text_copy_span(found, strcspn(found, "\n")));
    return true;
}

static bool resolve_from(struct store *store, const struct origin *origin, struct lock_entry *entry,
                         struct error *error)
{
    auto_list struct list sources = {0};
    list_add_format(&sources, "%s %s main", upstream()->mirrors[origin->archive], origin->suite);
    auto_host_apt struct host_apt apt = {0};
    if (!host_apt_open(store, "debian", &sources, &apt, error))
        return false;

    auto_list struct list download = {0};
    list_add_each(&download, "apt-get", APT_PLAN_OPTIONS, "download", NULL);
    if (list_contains(&entry->request, LEAN_REQUEST))
        list_add(&download, SOURCE_PACKAGE);
    else if (!find_image(&apt, origin, &download, error))
        return false;
    auto_buffer struct buffer plan = {0};
    return host_apt_run(&apt, &download, &plan, error) &&
           apt_plan_parse(buffer_text(&plan), NULL, entry, error);
}

static bool resolve(const struct packages *packages, struct lock_entry *entry, struct error *error)
{
    auto_task struct task *task = task_begin("look up the kernel");
    /* A host's mirror is surest to carry the host's own release. */
    size_t first =
        text_equal(pairs_get(&upstream()->release, "VERSION_CODENAME"), "trixie") ? 1 : 0;
    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        auto_error struct error later = {0};
        if (resolve_from(packages->store, &origins[(first + i) % COUNT_OF(origins)], entry,
                         i == 0 ? error : &later)) {
            error_clear(error);
            task_succeed(task);
            return true;
        }
    }
    return fail_context(error, "cannot find the %s",
                        list_contains(&entry->request, LEAN_REQUEST) ? "kernel's source"
                                                                     : "default kernel");
}

bool kernel_pin(const struct packages *packages, bool lean, struct pinned_kernel *kernel,
                struct error *error)
{
    auto_list struct list request = {0};
    list_add(&request, lean ? LEAN_REQUEST : DEFAULT_REQUEST);
    if (!lock_claim(packages->lock, "kernel", &request, &kernel->package, error) ||
        !downloads_resolve(packages, kernel->package, resolve, error))
        return false;
    if (kernel->package->pin_count != 1) {
        error_set(error, ERROR_FAILURE, "the lock's kernel is not one package");
        return fail_hint(error, "write the lock afresh with `hardtack lock --update`");
    }
    kernel->digest = kernel->package->pins[0].sha256;
    return !lean || lean_kernel_pin(packages, kernel, error);
}

bool kernel_open(const struct packages *packages, const struct pinned_kernel *kernel, int *fd,
                 struct error *error)
{
    if (kernel->tools)
        return lean_kernel_open(packages, kernel, fd, error);
    return fetch_pins(packages, kernel->package, NULL, error) &&
           pin_open(packages, &kernel->package->pins[0], fd, error);
}
