/*
 * Mount points go in a lower layer so that they never show among a step's changes. The scaffold
 * holds no link and lies on top, so no path to a mount point can be led out of the image.
 */

#include "builder/steps/fixtures.h"
#include "builder/steps/host/job.h"
#include "builder/steps/host/unpacker.h"
#include "common/memory.h"
#include "common/text.h"
#include "network/network.h"

#define DEFAULT_HOSTS "127.0.0.1\tlocalhost\n::1\tlocalhost\n"

static bool add_folder(struct unpacker *unpacker, const char *path, struct error *error)
{
    return unpacker_add(unpacker, &(struct entry){.path = path, .mode = S_IFDIR}, error);
}

static bool add_file(struct unpacker *unpacker, const char *path, const char *contents,
                     struct error *error)
{
    return fixture_visit(path, 0644, contents, unpacker->default_mtime, unpacker_add, unpacker,
                         error);
}

static bool add_if_sketched(void *unpacker, const struct entry *entry, struct error *error)
{
    return !S_ISDIR(entry->mode) || folder_is_plain(entry) || unpacker_add(unpacker, entry, error);
}

static bool add_name_files(const struct job *job, struct unpacker *unpacker, struct error *error)
{
    auto_free char *resolver = job_name_file(job, "resolv.conf");
    auto_free char *hosts = job_name_file(job, "hosts");
    struct entry entry;
    bool has_hosts = tree_find(job->tree, hosts, true, &entry) && entry.size > 0;
    return (job->execution->command->no_network ||
            add_file(unpacker, resolver, "nameserver " GUEST_RESOLVER "\n", error)) &&
           ((has_hosts && !job_shares_network(job)) ||
            add_file(unpacker, hosts, DEFAULT_HOSTS, error));
}

static bool add_mount_point(const struct job *job, struct unpacker *unpacker,
                            const struct step_mount *mount, struct error *error)
{
    auto_free char *target = tree_resolve(job->tree, mount->target);
    if (!target)
        return fail(error, "the links in %s form a loop", mount->target);
    struct stat source = {0};
    if (mount->source && stat(mount->source, &source) < 0)
        return fail_errno(error, "cannot show %s to the step", mount->source);
    return S_ISDIR(source.st_mode) ? add_folder(unpacker, target, error)
                                   : add_file(unpacker, target, "", error);
}

char *job_name_file(const struct job *job, const char *name)
{
    auto_free char *folder = tree_resolve(job->tree, "/etc");
    return text_format("%s/%s", folder && folder[1] ? folder : "/etc", name);
}

bool scaffold_make(const struct job *job, struct error *error)
{
    static const char *const system_folders[] = {"/dev", "/proc", "/sys"};
    const struct step_command *command = job->execution->command;
    auto_unpacker struct unpacker unpacker = {
        .tree = job->tree, .ids = job->ids, .default_mtime = (int64_t)job->execution->epoch};
    if (!unpacker_begin(&unpacker, JOB_SCAFFOLD, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(system_folders); i++) {
        if (!add_folder(&unpacker, system_folders[i], error))
            return false;
    }
    for (size_t i = 0; i < command->mount_count; i++) {
        if (!add_mount_point(job, &unpacker, &command->mounts[i], error))
            return false;
    }
    return add_name_files(job, &unpacker, error) &&
           fixtures_visit_policy(job->tree, unpacker.default_mtime, unpacker_add, &unpacker,
                                 error) &&
           tree_walk(job->tree, "/", add_if_sketched, &unpacker, error) &&
           unpacker_finish(&unpacker, error);
}
