#include "builder/packages/fetch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "builder/packages/downloads.h"
#include "builder/upstream/mirrors.h"
#include "bundle/registry/download.h"
#include "common/base/hex.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "common/process/environment.h"
#include "common/process/parallel.h"

/* Enough to hide a distant mirror's delay, and few enough to be polite. */
#define FETCH_THREADS 4
#define SNAPSHOT_ARCHIVE "https://snapshot.debian.org"
#define SNAPSHOT_ANSWER_MAX MIB
#define SHA1_SIZE 20

struct fetch {
    struct store *store;
    const char *mirror;
    const struct pin **pins;
    size_t count;
    struct task *task;
};

static bool fetch_url(struct fetch *fetch, const struct pin *pin, const char *url,
                      struct error *error)
{
    struct download download = {
        .url = url,
        .digest = &pin->sha256,
        .limit = pin->size,
        .proxy = apt_proxy_for(url),
        .ca_file = apt_setting("Acquire::https::CaInfo"),
        .task = fetch->task,
    };
    auto_close int fd = -1;
    return store_temporary_file(fetch->store, &fd, error) && download_to_fd(&download, fd, error) &&
           downloads_publish(fetch->store, &pin->sha256, &fd, error);
}

/* The archive names its files by SHA-1. The pin's SHA-256 is still what is checked. */
static bool fetch_from_snapshots(struct fetch *fetch, const struct pin *pin, struct error *error)
{
    const char *archive = environment_value("HARDTACK_SNAPSHOT_ARCHIVE") ?: SNAPSHOT_ARCHIVE;
    auto_free char *url =
        text_format("%s/mr/binary/%s/%s/binfiles", archive, pin->name, pin->version);
    struct download download = {.url = url, .limit = SNAPSHOT_ANSWER_MAX};
    auto_buffer struct buffer text = {0};
    json_auto_t *answer = NULL;
    if (!download_to_buffer(&download, &text, error) ||
        !json_parse(buffer_text(&text), text.size, "its answer", &answer, error))
        return false;

    error_set(error, ERROR_NOT_FOUND, "it lists no such file");
    json_t *files = json_object_get(answer, "result");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *architecture = NULL;
        const char *sha1 = NULL;
        if (json_unpack(json_array_get(files, i), "{ss ss}", "architecture", &architecture, "hash",
                        &sha1) < 0 ||
            !hex_decode(sha1, (char[SHA1_SIZE]){0}, SHA1_SIZE))
            continue;
        auto_free char *ending = text_format("_%s.deb", architecture);
        auto_free char *file = text_format("%s/file/%s", archive, sha1);
        if (text_ends_with(pin->source, ending) && fetch_url(fetch, pin, file, error)) {
            error_clear(error);
            return true;
        }
    }
    return false;
}

static char *locate(const struct pin *pin, const char *mirror, enum archive *archive)
{
    const char *path = pin->source && mirror ? text_after(pin->source, "mirror:") : NULL;
    *archive = ARCHIVE_COUNT;
    if (path)
        return text_format("%s/%s", mirror, path);
    return pin->source ? mirror_url_of(pin->source, archive) : NULL;
}

static bool fetch_pin(void *context, size_t index, struct error *error)
{
    struct fetch *fetch = context;
    const struct pin *pin = fetch->pins[index];
    enum archive archive;
    auto_free char *url = locate(pin, fetch->mirror, &archive);
    if (fetch_url(fetch, pin, url, error))
        return true;
    if (error->kind != ERROR_NOT_FOUND)
        return fail_context(error, "cannot download %s %s", pin->name, pin->version);

    if (archive == ARCHIVE_DEBIAN || archive == ARCHIVE_DEBIAN_SECURITY) {
        progress_note("%s %s has left the mirror: trying Debian's snapshot archive", pin->name,
                      pin->version);
        if (fetch_from_snapshots(fetch, pin, error))
            return true;
        error_add_context(error, "Debian's snapshot archive did not give it either");
    }
    error_set(error, ERROR_FAILURE, "the pinned %s %s has left the mirror: %s", pin->name,
              pin->version, error->message);
    return fail_hint(error, PIN_GONE_HINT);
}

bool fetch_pins(const struct packages *packages, const struct lock_entry *entry, const char *mirror,
                struct error *error)
{
    auto_free const struct pin **missing = allocate_array(entry->pin_count + 1, sizeof *missing);
    struct fetch fetch = {.store = packages->store, .mirror = mirror, .pins = missing};
    uint64_t bytes = 0;
    for (size_t i = 0; i < entry->pin_count && !packages->offline; i++) {
        const struct pin *pin = &entry->pins[i];
        enum archive archive;
        auto_free char *url = pin_is_present(packages, pin) ? NULL : locate(pin, mirror, &archive);
        if (url) {
            missing[fetch.count++] = pin;
            bytes += pin->size;
        }
    }
    if (fetch.count == 0)
        return true;

    auto_task struct task *task = fetch.count == 1
                                      ? task_begin("download %s", missing[0]->name)
                                      : task_begin("download %zu packages", fetch.count);
    task_set_total(task, bytes);
    fetch.task = task;
    if (!parallel_for(fetch.count, FETCH_THREADS, fetch_pin, &fetch, error))
        return false;
    task_succeed(task);
    return true;
}

bool pin_is_present(const struct packages *packages, const struct pin *pin)
{
    auto_close int fd = -1;
    auto_error struct error ignored = {0};
    return downloads_open(packages->store, &pin->sha256, &fd, &ignored) && fd >= 0;
}

bool pin_open(const struct packages *packages, const struct pin *pin, int *fd, struct error *error)
{
    if (!downloads_open(packages->store, &pin->sha256, fd, error))
        return false;
    if (*fd >= 0)
        return true;
    if (packages->offline) {
        error_set(error, ERROR_FAILURE,
                  "%s %s is not in the store, and --offline forbids a download", pin->name,
                  pin->version);
        return fail_hint(error, "build once without --offline");
    }
    error_set(error, ERROR_FAILURE, "%s %s is no longer on offer with the pinned SHA-256 %s",
              pin->name, pin->version, digest_hex(&pin->sha256).text);
    return fail_hint(error, PIN_GONE_HINT);
}
