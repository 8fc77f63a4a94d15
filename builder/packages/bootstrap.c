/*
 * Making a base's layer. A lock can name any package, and packages run scripts as root, so
 * mmdebstrap runs inside the step sandbox: on an empty image, with no network, and with the host's
 * programs lent to it read-only. Root and ordinary users thus take one path, to the same bytes.
 */
#include <string.h>

#include "builder/packages/distribution.h"
#include "builder/packages/fetch.h"
#include "builder/packages/job.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"

#define NEW_ROOT "/new"

extern const char bootstrap_script[];
__asm__(".pushsection .rodata\n"
        "bootstrap_script:\n"
        ".incbin \"builder/packages/bootstrap.sh\"\n"
        ".byte 0\n"
        ".popsection");

static const char *const lent_paths[] = {"/usr", "/bin",   "/sbin",
                                         "/lib", "/lib64", "/etc/alternatives"};

static bool write_input(struct job *job, const struct lock_entry *base, struct list *argv,
                        struct error *error)
{
    for (size_t i = 0; i < base->pin_count; i++) {
        auto_free char *name = text_format("%zu.deb", i);
        if (!job_export(job, &base->pins[i], name, error))
            return false;
        list_add(argv, base->pins[i].name);
    }
    auto_list struct list sources = {0};
    distribution_sources(base, false, &sources);
    auto_buffer struct buffer text = {0};
    for (size_t i = 0; i < sources.count; i++)
        buffer_add_format(&text, "deb %s\n", sources.items[i]);
    return job_write(job, JOB_INPUT "/sources.list", buffer_text(&text), error);
}

static bool run_script(struct job *job, const struct list *argv, struct error *error)
{
    struct step_mount mounts[COUNT_OF(lent_paths) + 1] = {
        {.target = NEW_ROOT "/dev/null", .source = "/dev/null"}};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(lent_paths); i++)
        if (access(lent_paths[i], X_OK) == 0)
            mounts[count++] = (struct step_mount){.target = lent_paths[i], .source = lent_paths[i]};
    struct list env = {(char *[]){"PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL}, 1};
    return job_run(job,
                   (struct step_command){.argv = argv,
                                         .env = &env,
                                         .no_network = true,
                                         .lends_host = true,
                                         .mounts = mounts,
                                         .mount_count = count},
                   error);
}

static bool add_result(struct job *job, struct error *error)
{
    auto_free char *path = job_host_path(job, JOB_OUTPUT "/root.tar");
    auto_close int archive = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    auto_close int layer = -1;
    if (archive < 0)
        return fail_errno(error, "mmdebstrap left no result");
    if (!store_temporary_file(job->packages->store, &layer, error))
        return false;
    if (!copy_sparse(archive, layer))
        return fail_errno(error, "cannot copy the base into the store");
    return stage_add_archive(job->stage, layer, error);
}

static bool bootstrap(const struct packages *packages, const struct lock_entry *base,
                      struct build_stage *stage, struct error *error)
{
    if (access("/usr/bin/mmdebstrap", X_OK) < 0) {
        error_set(error, ERROR_FAILURE, "a %s base needs /usr/bin/mmdebstrap", base->kind);
        return fail_hint(error, "install the mmdebstrap package, or start from an OCI image");
    }
    auto_job struct job job = {.packages = packages, .stage = stage, .step = &(struct step){0}};
    auto_list struct list argv = {0};
    argv_add_script(&argv, bootstrap_script);
    list_add_each(&argv, JOB_INPUT, JOB_OUTPUT, NEW_ROOT, NULL);
    if (!fetch_pins(packages, base, distribution_mirror(base), error) ||
        !job_prepare(&job, error) || !write_input(&job, base, &argv, error))
        return false;
    job.task = task_begin("bootstrap %s %s", base->kind, base->request.items[0]);
    if (!run_script(&job, &argv, error) || !add_result(&job, error))
        return false;
    task_succeed(job.task);
    return true;
}

bool distribution_apply(const struct packages *packages, const struct lock_entry *base,
                        struct build_stage *stage, struct error *error)
{
    struct digest pins = lock_entry_digest(base);
    struct digest script = digest_of(bootstrap_script, strlen(bootstrap_script));
    auto_list struct list recipe = {0};
    pairs_set(&recipe, "its pins", digest_hex(&pins).text);
    pairs_set(&recipe, "the bootstrap script", digest_hex(&script).text);
    size_t depth = stage_depth(stage);
    bool found = false;
    if (!stage_recall(stage, &recipe, &found, NULL, error))
        return false;
    return found || (bootstrap(packages, base, stage, error) &&
                     stage_remember(stage, depth, &recipe, NULL, error));
}
