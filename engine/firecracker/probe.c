/* Whether Firecracker runs here, and whether memory that was saved elsewhere fits this host. */
#include <cpuid.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/base/text.h"
#include "common/process/subprocess.h"
#include "engine/firecracker/state.h"
#include "engine/vm/kvm.h"
#include "engine/vm/profile.h"

/* Names the machine's devices in a profile. Any change to them needs a new name. */
#define MACHINE "vsock-1"
#define PROBE_FILE "firecracker.json"
/* Changes whenever a probe of the same host would give another result. */
#define PROBE_VERSION 2
/* Before this, a guest may take its new channel for one that a snapshot has broken. */
#define OLDEST_VERSION "1.16"
#define RELEASES "https://github.com/firecracker-microvm/firecracker/releases"

/* The numbers after `prefix`, in the first line of its answer. */
static bool ask(const char *program, const char *option, const char *prefix, char **answer,
                struct error *error)
{
    auto_list struct list argv = {0};
    auto_buffer struct buffer output = {0};
    list_add_each(&argv, program, option, NULL);
    if (!subprocess_run(&(struct subprocess){.argv = &argv, .output = &output}, error))
        return false;
    const char *rest = text_after(buffer_text(&output), prefix) ?: "";
    *answer = text_copy_span(rest, strspn(rest, "0123456789."));
    return true;
}

/* Guests see the host's own model. */
static char *name_processor(void)
{
    unsigned signature = 0;
    unsigned unused = 0;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    return text_format("%s %x", __builtin_cpu_is("amd") ? "amd" : "intel", signature);
}

/* As words in hex. Those in /proc/cpuinfo would change with the kernel that names them. */
static char *name_features(void)
{
    enum {
        EAX,
        EBX,
        ECX,
        EDX,
        REGISTER_COUNT
    };
    static const struct {
        unsigned leaf, subleaf, place, set_by_kernel;
    } words[] = {
        {1, 0, ECX, bit_OSXSAVE},
        {1, 0, EDX},
        {7, 0, EBX},
        {7, 0, ECX, bit_OSPKE},
        {7, 0, EDX},
        {7, 1, EAX},
        {0xd, 0, EAX},
        {0xd, 1, EAX},
        {0x80000001, 0, ECX},
        {0x80000001, 0, EDX},
        {0x80000008, 0, EBX},
    };
    auto_buffer struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        unsigned got[REGISTER_COUNT] = {0};
        __get_cpuid_count(words[i].leaf, words[i].subleaf, &got[EAX], &got[EBX], &got[ECX],
                          &got[EDX]);
        buffer_add_format(&text, "%s%x", i > 0 ? " " : "",
                          got[words[i].place] & ~words[i].set_by_kernel);
    }
    return text_copy(buffer_text(&text));
}

/* Its major and minor number. */
static char *name_kernel(void)
{
    struct utsname system;
    uname(&system);
    char *rest = system.release;
    unsigned long major = strtoul(rest, &rest, 10);
    return text_format("%lu.%lu", major, *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0);
}

static bool probe(const struct host *host, const char *key, json_t **found, struct error *error)
{
    auto_free char *version = NULL;
    auto_free char *format = NULL;
    if (!ask(host->program, "--version", "Firecracker v", &version, error))
        return false;
    if (strverscmp(version, OLDEST_VERSION) < 0) {
        error_set(error, ERROR_FAILURE, "%s is not Firecracker " OLDEST_VERSION " or later",
                  host->program);
        return fail_hint(error, "get one from " RELEASES ", and name it in HARDTACK_FIRECRACKER");
    }
    if (!ask(host->program, "--snapshot-version", "v", &format, error))
        return false;
    auto_free char *processor = name_processor();
    auto_free char *features = name_features();
    auto_free char *kernel = name_kernel();
    *found = json_pack("{ss s{ss ss ss ss ss ss ss}}", "key", key, "profile", "engine",
                       "firecracker", "version", version, "format", format, "machine", MACHINE,
                       "cpu", processor, "feature_mask", features, "host_kernel", kernel);
    return true;
}

bool firecracker_probe(struct store *store, const char *accelerator, struct host *host,
                       struct error *error)
{
    (void)accelerator;
    json_auto_t *found = NULL;
    if (!profile_find_monitor(host, "HARDTACK_FIRECRACKER", "firecracker",
                              "Firecracker (" RELEASES ")", error) ||
        !profile_probe_once(store, PROBE_FILE, PROBE_VERSION, probe, host, &found, error))
        return false;
    if ((host->why_no_kvm = kvm_why_not(store))) {
        error_set(error, ERROR_FAILURE, "Firecracker needs KVM, which does not work here: %s",
                  host->why_no_kvm);
        return fail_hint(
            error, "leave out --engine and HARDTACK_ENGINE to use the best engine that works");
    }
    if (!json_to_pairs(json_object_get(found, "profile"), PROBE_FILE, &host->profile, error))
        return false;
    host->kvm = true;
    host->version = text_copy(pairs_get(&host->profile, "version"));
    return true;
}

static bool is_same(const struct host *host, const char *name, const char *theirs)
{
    return text_equal(pairs_get(&host->profile, name), theirs);
}

static bool has_features(const char *ours, const char *theirs)
{
    auto_list struct list offered = {0};
    auto_list struct list wanted = {0};
    list_add_split(&offered, ours, " ");
    list_add_split(&wanted, theirs ?: "", " ");
    bool has = wanted.count == offered.count;
    for (size_t i = 0; has && i < wanted.count; i++)
        has = !(strtoul(wanted.items[i], NULL, 16) & ~strtoul(offered.items[i], NULL, 16));
    return has;
}

/* Its makers promise nothing on another kernel or microcode, but a pause has no other way to go on.
 */
static bool is_worth_a_try(const struct host *host, const char *name, const char *theirs)
{
    if (text_equal(name, "feature_mask"))
        return has_features(pairs_get(&host->profile, name), theirs);
    return is_same(host, name, theirs) || text_equal(name, "host_kernel");
}

bool firecracker_fits(const struct host *host, const struct list *profile, bool is_pause,
                      char **why)
{
    return profile_fits(host, profile, is_pause, is_pause ? is_worth_a_try : is_same, why);
}
