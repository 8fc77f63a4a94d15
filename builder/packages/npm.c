/*
 * npm steps install globally. npm has no lock for that, so the packages are laid out as a project
 * whose top level holds only what was asked for, and are then moved to the global folder.
 */
#include <string.h>

#include "builder/packages/fetch.h"
#include "builder/packages/job.h"
#include "builder/packages/plans.h"
#include "common/base/text.h"

#define PROJECT "/run/hardtack-npm"
#define ENTER_PROJECT "mkdir -p " PROJECT " && cd " PROJECT "\n"
#define INSTALL_PROJECT                                                                            \
    ENTER_PROJECT "cp " JOB_INPUT "/package.json " JOB_INPUT "/package-lock.json .\n"              \
                  "npm ci --global-style --ignore-scripts\n"

static bool run_npm(struct job *job, const struct list *argv, bool keep, struct error *error)
{
    auto_list struct list env = {0};
    list_add_each(
        &env, "npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false",
        "npm_config_progress=false", "npm_config_loglevel=error",
        "npm_config_devdir=" PROJECT "/headers", "NODE_DISABLE_COMPILE_CACHE=1",
        keep ? "npm_config_cache=" PROJECT "/cache" : "npm_config_cache=" JOB_OUTPUT, NULL);
    return job_run(job, (struct step_command){.argv = argv, .env = &env, .keep = keep}, error);
}

/* Optional packages hold programs for one C library or the other. */
static bool basis(struct job *job, char **basis, struct error *error)
{
    bool has_musl = false;
    bool checked = stage_has(job->stage, "/lib/ld-musl-x86_64.so.1", &has_musl, error);
    *basis = text_copy(has_musl ? "musl" : "glibc");
    return checked;
}

static bool write_project(struct job *job, json_t *plan, struct error *error)
{
    if (!json_is_object(json_object_get(plan, ""))) {
        error_set(error, ERROR_FAILURE, "the lock's npm entry has no layout");
        return fail_hint(error, "write the lock afresh with `hardtack lock --update`");
    }
    json_auto_t *lock =
        json_pack("{si sb sO}", "lockfileVersion", 3, "requires", true, "packages", plan);
    auto_free char *bare_lock = json_canonical(lock);
    auto_free char *bare_project = json_canonical(json_object_get(plan, ""));
    auto_free char *lock_text = job_with_credentials(job, bare_lock);
    auto_free char *project_text = job_with_credentials(job, bare_project);
    return job_write(job, JOB_INPUT "/package-lock.json", lock_text, error) &&
           job_write(job, JOB_INPUT "/package.json", project_text, error);
}

/* What is for another platform, bundled, local or from git has no file in npm's cache. */
static bool collect(struct job *job, bool add_pins, struct error *error)
{
    const char *place = NULL;
    json_t *package = NULL;
    json_object_foreach(json_object_get(job->entry->details, "layout"), place, package) {
        const char *name = npm_name_of_place(place);
        const char *version = NULL;
        const char *integrity = NULL;
        const char *url = "http";
        int bundled = false;
        if (!name ||
            json_unpack(package, "{ss s?s s?s s?s s?b}", "version", &version, "integrity",
                        &integrity, "name", &name, "resolved", &url, "inBundle", &bundled) < 0 ||
            !text_starts_with(url, "http") || (!integrity && (bundled || !add_pins)))
            continue;
        if (!integrity) {
            error_set(error, ERROR_FAILURE, "%s has no checksum, so it cannot be pinned", name);
            return fail_hint(error, "use a registry that gives one, or install it in a `run` step");
        }
        auto_free char *relative = npm_cache_path(integrity);
        auto_free char *path = text_format(JOB_OUTPUT "/%s", relative ? relative : "none");
        auto_free char *host = job_host_path(job, path);
        if (access(host, F_OK) < 0)
            continue;
        struct pin pin = {.name = (char *)name, .version = (char *)version, .place = (char *)place};
        if (!job_import(job, path, &pin, error) ||
            (add_pins && !lock_entry_add(job->entry, &pin, error)))
            return false;
    }
    return true;
}

static bool resolve(struct job *job, struct error *error)
{
    auto_list struct list argv = {0};
    argv_add_script(&argv, ENTER_PROJECT "echo '{}' >package.json\n"
                                         "npm install --global-style --ignore-scripts --save "
                                         "--package-lock -- \"$@\"\n"
                                         "cp package-lock.json " JOB_OUTPUT);
    list_extend(&argv, &job->names);
    auto_buffer struct buffer text = {0};
    json_auto_t *package_lock = NULL;
    json_auto_t *plan = NULL;
    if (!run_npm(job, &argv, false, error) ||
        !job_read(job, JOB_OUTPUT "/package-lock.json", &text, error) ||
        !json_parse(buffer_text(&text), text.size, "npm's lock", &package_lock, error) ||
        !npm_plan_from_lock(package_lock, &plan, error))
        return false;
    job->entry->details = json_pack("{sO}", "layout", plan);
    return collect(job, true, error);
}

static bool download(struct job *job, struct error *error)
{
    auto_list struct list argv = {0};
    argv_add_script(&argv, INSTALL_PROJECT);
    if (job->packages->offline)
        return true;
    if (!write_project(job, json_object_get(job->entry->details, "layout"), error))
        return false;
    if (!run_npm(job, &argv, false, error))
        return job_fail_download(error);
    return collect(job, false, error);
}

static bool install(struct job *job, struct error *error)
{
    json_auto_t *plan = json_deep_copy(json_object_get(job->entry->details, "layout"));
    auto_list struct list files = {0};
    if (!job_export_all(job, "tgz", &files, error))
        return false;
    for (size_t i = 0; i < job->entry->pin_count; i++)
        json_object_set_new(json_object_get(plan, job->entry->pins[i].place ?: ""), "resolved",
                            json_sprintf("file:%s", files.items[i]));

    /* Install scripts run last, where the packages will stay. They may use the network. */
    auto_list struct list argv = {0};
    argv_add_script(&argv,
                    INSTALL_PROJECT "root=$(npm root --global)\n"
                                    "for name; do\n"
                                    "    [ -d \"node_modules/$name\" ] || continue\n"
                                    "    mkdir -p \"$root/$name\" && rm -rf \"${root:?}/$name\"\n"
                                    "    mv \"node_modules/$name\" \"$root/$name\"\n"
                                    "done\n"
                                    "cd / && npm rebuild --global -- \"$@\"\n"
                                    "rm -rf " PROJECT);
    auto_list struct list names = {0};
    const char *place = NULL;
    json_t *package = NULL;
    json_object_foreach(plan, place, package) {
        const char *name = npm_name_of_place(place);
        if (name && !list_contains(&names, name))
            list_add(&names, name);
    }
    list_extend(&argv, &names);
    return write_project(job, plan, error) && run_npm(job, &argv, true, error);
}

const struct manager npm_manager = {"npm", basis, resolve, download, install};
