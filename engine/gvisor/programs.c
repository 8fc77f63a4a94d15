#include "engine/gvisor/programs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "bundle/store/cache.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "engine/saved.h"

#define AREA "runsc"

bool programs_fail_missing(const struct host *host, const char *version, struct error *error)
{
    error_set(error, ERROR_FAILURE,
              "the sandbox's memory cannot be used here: this host has runsc %s", host->version);
    error_add_detail(error, "it was saved by", version);
    error->code = ENOEXEC;
    return false;
}

bool programs_choose(struct gvisor *gvisor, int saved, struct error *error)
{
    auto_buffer struct buffer version = {0};
    if (saved >= 0 && !file_read(saved, VERSION_FILE, KIB, &version, error))
        return false;
    gvisor->version = text_copy(saved >= 0 ? buffer_text(&version) : gvisor->origin->host.version);
    if (text_equal(gvisor->version, gvisor->origin->host.version))
        return true;
    if (faccessat(saved, RUNSC, F_OK, 0) < 0)
        return programs_fail_missing(&gvisor->origin->host, gvisor->version, error);
    /* The jail's user may be another, and is shown this folder. The one above it is closed. */
    return (fchmod(saved, 0755) == 0 &&
            (gvisor->guest.files[FILE_PROGRAMS] = fcntl(saved, F_DUPFD_CLOEXEC, 0)) >= 0) ||
           fail_errno(error, "cannot open the sandbox's runsc");
}

static bool hold(struct gvisor *gvisor, int folder, const char *path, const char *name,
                 struct error *error)
{
    struct guest *guest = &gvisor->guest;
    if (guest->file_count == GUEST_FILES_MAX)
        return fail(error, "runsc has too many programs in " RUNSC_HELPERS);
    list_add(&gvisor->programs, name);
    return (guest->files[guest->file_count++] = openat(folder, path, O_RDONLY | O_CLOEXEC)) >= 0 ||
           fail_errno(error, "cannot open %s", path);
}

bool programs_hold(struct gvisor *gvisor, struct error *error)
{
    int saved = gvisor->guest.files[FILE_PROGRAMS];
    const char *program = gvisor->origin->host.program;
    auto_free char *parent = path_parent(program);
    auto_free char *helpers =
        saved >= 0 ? text_copy(".") : text_format("%s/" RUNSC_HELPERS, parent);
    auto_list struct list names = {0};
    auto_error struct error absent = {0};
    if (saved < 0 && !hold(gvisor, AT_FDCWD, program, RUNSC, error))
        return false;
    folder_list(saved, helpers, &names, &absent);
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *path = text_format("%s/%s", helpers, names.items[i]);
        if (faccessat(saved, path, X_OK, 0) == 0 &&
            !hold(gvisor, saved, path, names.items[i], error))
            return false;
    }
    return true;
}

/* All pauses share the store's one copy. */
static bool keep(const struct gvisor *gvisor, int program, const char *name, int folder,
                 struct error *error)
{
    struct store *store = gvisor->origin->store;
    auto_free char *both = text_format("%s\n%s", gvisor->version, name);
    struct digest key = digest_of(both, strlen(both));
    auto_close int copy = -1;
    if (!cache_open(store, AREA, &key, &copy, error) ||
        (copy < 0 &&
         !(store_temporary_file(store, &copy, error) &&
           (copy_sparse(program, copy) || fail_errno(error, "cannot keep a copy of runsc")) &&
           cache_publish(store, AREA, &key, &copy, error))))
        return false;
    fchmod(copy, 0555);
    return saved_link(copy, folder, name, error);
}

bool programs_keep(const struct gvisor *gvisor, int folder, struct error *error)
{
    for (size_t i = 0; i < gvisor->programs.count; i++) {
        if (!keep(gvisor, gvisor->guest.files[FILE_COUNT + i], gvisor->programs.items[i], folder,
                  error))
            return false;
    }
    auto_close int version = -1;
    return saved_create(folder, VERSION_FILE, &version, error) &&
           (write_all(version, gvisor->version, strlen(gvisor->version)) ||
            fail_errno(error, "cannot write the sandbox's " VERSION_FILE));
}
