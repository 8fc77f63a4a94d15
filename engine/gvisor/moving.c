/* Saved state on its way to another host, which never runs a program that came with it. */
#include <fcntl.h>

#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "engine/gvisor/gvisor.h"
#include "engine/gvisor/programs.h"
#include "engine/gvisor/saved.h"

#define PACKED_BASE "base"

static bool pass_memory(int from, int to, struct error *error)
{
    return saved_pass(from, SAVED_PAGES, to, error) && saved_pass(from, SAVED_STATE, to, error) &&
           saved_pass(from, SAVED_MOUNTS, to, error);
}

bool saved_pack(int from, int to, struct error *error)
{
    struct gvisor holder = {.guest.files[FILE_BASE] = -1};
    bool opened = saved_open_base(&holder, from, error);
    auto_close int base = holder.guest.files[FILE_BASE];
    return opened && (base < 0 || saved_link(base, to, PACKED_BASE, error)) &&
           saved_pass(from, SAVED_CHANGES, to, error) && pass_memory(from, to, error) &&
           saved_pass(from, VERSION_FILE, to, error);
}

/* Its name is a key of the cache that all sandboxes share, so that is made here, from its bytes. */
static bool unpack_base(int from, int to, struct error *error)
{
    auto_close int base = openat(from, PACKED_BASE, O_RDONLY | O_CLOEXEC);
    if (base < 0)
        return errno == ENOENT || fail_errno(error, "cannot open the sandbox's files");
    auto_hasher struct hasher *hasher = hasher_new();
    auto_free char *piece = allocate(MIB);
    hasher_add_text(hasher, PACKED_BASE);
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(base, piece, MIB))) != 0;) {
        if (size < 0)
            return fail_errno(error, "cannot read the sandbox's files");
        hasher_add(hasher, piece, (size_t)size);
    }
    struct digest key = hasher_finish(hasher);
    auto_free char *name = text_format(SAVED_BASE "%s", digest_hex(&key).text);
    return saved_link(base, to, name, error);
}

static bool add_own_runsc(const struct origin *origin, int from, int to, struct error *error)
{
    auto_buffer struct buffer version = {0};
    if (!file_read(from, VERSION_FILE, KIB, &version, error))
        return false;
    if (!text_equal(buffer_text(&version), origin->host.version))
        return saved_pass(from, VERSION_FILE, to, error) &&
               programs_fail_missing(&origin->host, buffer_text(&version), error);
    struct gvisor *gvisor = gvisor_new(origin, origin->machine);
    auto_guest struct guest *guest = &gvisor->guest;
    return programs_choose(gvisor, -1, error) && programs_hold(gvisor, error) &&
           programs_keep(gvisor, to, error);
}

bool saved_unpack(const struct origin *origin, bool with_memory, int from, int to,
                  struct error *error)
{
    return unpack_base(from, to, error) && saved_pass(from, SAVED_CHANGES, to, error) &&
           (!with_memory ||
            (pass_memory(from, to, error) && add_own_runsc(origin, from, to, error)));
}
