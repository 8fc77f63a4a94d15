/* The file has a line for each, newest first: a portable manifest's digest, a space, HOST/NAME. */
#include "bundle/registry/sightings.h"

#include <string.h>

#include "bundle/store/transfer.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"

#define SIGHTINGS_FILE "remotes"
/* Each costs a push the reading of one manifest. */
#define SIGHTINGS_MAX 32
#define SIGHTINGS_SIZE_MAX (64 * KIB)

static void read_lines(struct store *store, struct list *lines)
{
    auto_error struct error ignored = {0};
    auto_buffer struct buffer text = {0};
    if (file_read(store_fd(store), SIGHTINGS_FILE, SIGHTINGS_SIZE_MAX, &text, &ignored))
        list_add_split(lines, buffer_text(&text), "\n");
}

void sighting_note(struct store *store, const struct repository *repository,
                   const struct digest *portable)
{
    auto_list struct list lines = {0};
    read_lines(store, &lines);
    auto_free char *line =
        text_format("%s %s/%s", digest_name(portable).text, repository->host, repository->path);
    if (list_contains(&lines, line))
        return;
    auto_buffer struct buffer text = {0};
    buffer_add_format(&text, "%s\n", line);
    for (size_t i = 0; i < lines.count && i + 1 < SIGHTINGS_MAX; i++)
        buffer_add_format(&text, "%s\n", lines.items[i]);

    /* A torn file loses only hints, so a pull does not wait for the disk here. */
    auto_close int fd =
        openat(store_fd(store), SIGHTINGS_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0)
        write_all(fd, text.data, text.size);
}

static bool read_manifest(struct store *store, const struct digest *digest,
                          struct manifest *manifest)
{
    auto_error struct error ignored = {0};
    auto_buffer struct buffer text = {0};
    return blob_read(store, digest, &text, &ignored) &&
           manifest_parse(text.data, text.size, manifest, &ignored);
}

static uint64_t shared_bytes(struct store *store, const struct digests *blobs, const char *other)
{
    auto_error struct error ignored = {0};
    auto_manifest struct manifest manifest = {0};
    struct digest digest;
    if (!digest_parse(other, &digest, &ignored) || !read_manifest(store, &digest, &manifest))
        return 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < manifest.layer_count; i++) {
        const struct descriptor *blob = &manifest.layers[i].blob;
        bytes += digests_have(blobs, &blob->digest) ? blob->size : 0;
    }
    return bytes;
}

void sighting_choose_mount(struct store *store, struct repository *repository,
                           const struct digest *portable)
{
    auto_manifest struct manifest manifest = {0};
    auto_digests struct digests blobs = {0};
    auto_list struct list lines = {0};
    if (!read_manifest(store, portable, &manifest))
        return;
    manifest_list_blobs(&manifest, &blobs);
    read_lines(store, &lines);

    auto_free char *best = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < lines.count; i++) {
        auto_list struct list words = {0};
        list_add_split(&words, lines.items[i], " ");
        auto_error struct error ignored = {0};
        auto_reference struct reference seen = {0};
        if (words.count != 2 || !reference_parse(words.items[1], &seen, &ignored) ||
            !text_equal(seen.host, repository->host) || text_equal(seen.name, repository->path))
            continue;
        uint64_t bytes = shared_bytes(store, &blobs, words.items[0]);
        if (bytes > most) {
            most = bytes;
            free(best);
            best = text_copy(seen.name);
        }
    }
    if (best)
        repository_mount_from(repository, best);
}
