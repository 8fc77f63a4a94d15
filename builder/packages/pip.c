/* pip steps. They use the `python3` on the step's PATH, so a virtual environment there is obeyed.
 */
#include <string.h>

#include "builder/packages/fetch.h"
#include "builder/packages/job.h"
#include "builder/packages/plans.h"
#include "builder/packages/requirements.h"
#include "builder/steps/stage_state.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/path.h"
#include "common/files/url.h"

#define DOWNLOADED JOB_OUTPUT "/files"
#define REPORT JOB_OUTPUT "/report.json"
#define WANTED JOB_INPUT "/wanted.txt"
#define OPTIONS JOB_OUTPUT "/options.txt"
#define HOST_FOLDERS "/run/hardtack-packages/index-"

/* Stands in for `pip download`, and writes where that would look. No command of pip tells this. */
static const char tell_options[] =
    "import shlex, sys\n"
    "from pip._internal.commands import create_command\n"
    "from pip._internal.req import parse_requirements\n"
    "command = create_command('download')\n"
    "options, _ = command.parse_args(sys.argv[1:])\n"
    "session = command._build_session(options)\n"
    "finder = command._build_package_finder(options, session)\n"
    "for file in options.requirements:\n"
    "    list(parse_requirements(file, session=session, finder=finder, options=options))\n"
    "with open('" OPTIONS "', 'w') as out:\n"
    "    if not finder.index_urls: print('--no-index', file=out)\n"
    "    for name, values in (('--index-url', finder.index_urls[:1]),\n"
    "                         ('--extra-index-url', finder.index_urls[1:]),\n"
    "                         ('--find-links', finder.find_links),\n"
    "                         ('--trusted-host', finder.trusted_hosts)):\n"
    "        for value in values: print(name, shlex.quote(value), file=out)\n";

/* `words` are arguments of Python. */
static bool run_pip(struct job *job, const struct list *words, struct step_command command,
                    struct error *error)
{
    /* An image is the virtual environment that PEP 668 asks for. Older pips ignore the variable. */
    auto_list struct list env = {0};
    list_add_each(&env, "PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_ROOT_USER_ACTION=ignore",
                  "PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1", "PIP_PROGRESS_BAR=off",
                  command.keep ? "PIP_NO_CACHE_DIR=1" : "PIP_CACHE_DIR=" JOB_OUTPUT "/cache", NULL);
    auto_list struct list argv = {0};
    list_add(&argv, "python3");
    list_extend(&argv, words);

    /* The basis was found first, so the host's settings have been read. */
    const struct list *folders = &job->stage->workshop->network.pip_folders;
    auto_list struct list targets = {0};
    auto_free struct step_mount *mounts = allocate_array(folders->count + 1, sizeof *mounts);
    for (size_t i = 0; i < folders->count && !command.no_network; i++) {
        const char *setting = folders->items[i];
        const char *path = strchr(setting, '=') + 1;
        if (access(path, R_OK) < 0 && text_starts_with(setting, "find-links"))
            continue;
        if (access(path, R_OK) < 0)
            return fail_errno(error, "cannot read %s, which is an index of the host's pip", path);
        list_add_format(&targets, HOST_FOLDERS "%zu", i);
        const char *target = targets.items[targets.count - 1];
        mounts[command.mount_count++] = (struct step_mount){.target = target, .source = path};
        list_add_format(&argv, "--%.*sfile://%s", (int)(path - setting), setting, target);
    }
    command.argv = &argv;
    command.env = &env;
    command.mounts = mounts;
    command.workdir = JOB_LOCAL;
    return job_run(job, command, error);
}

/* The basis begins with pip's version, which resolve() reads. */
static bool basis(struct job *job, char **basis, struct error *error)
{
    auto_list struct list argv = {0};
    list_add_each(&argv, "python3", "-c",
                  "import sys, sysconfig, pip, importlib.metadata as m\n"
                  "print(pip.__version__, sysconfig.get_config_var('SOABI'))\n"
                  "print(sorted(f\"{d.metadata['Name']} {d.version}\" for d in m.distributions()))",
                  NULL);
    auto_buffer struct buffer output = {0};
    if (!job_run(job, (struct step_command){.argv = &argv, .no_network = true, .output = &output},
                 error))
        return fail_context(error, "a pip step needs Python 3.8 or later, with pip");
    const char *text = buffer_text(&output);
    struct digest digest = digest_of(text, output.size);
    *basis = text_format("pip-%.*s-%s", (int)strspn(text, "0123456789."), text,
                         digest_hex(&digest).text);
    return true;
}

static char *file_name_of(const char *url)
{
    auto_free char *bare = text_copy_span(url, strcspn(url, "?#"));
    auto_free char *decoded = url_decode(bare);
    return text_copy(path_name(decoded));
}

static void add_requirements(const struct job *job, struct list *words)
{
    for (size_t i = 0; i < job->step->requirements.count; i++) {
        auto_free char *path = path_clean(job->step->requirements.items[i]);
        list_add_format(words, "--requirement=" JOB_LOCAL "/%s", path);
    }
}

/* Or a name from the index of a remote requirements file would be asked of the default one. */
static bool complete_options(struct job *job, struct error *error)
{
    if (!job->lacks_options || job->packages->offline || job->step->no_network)
        return true;
    job->lacks_options = false;
    auto_list struct list words = {0};
    auto_buffer struct buffer text = {0};
    list_add_each(&words, "-c", tell_options, NULL);
    add_requirements(job, &words);
    if (!run_pip(job, &words, (struct step_command){0}, error) ||
        !job_read(job, OPTIONS, &text, error))
        return fail_context(error, "cannot tell which indexes a remote requirements file names");
    list_add_split(&job->options, buffer_text(&text), "\n");
    return true;
}

static bool write_wanted(struct job *job, const struct list *wanted, struct error *error)
{
    if (!complete_options(job, error))
        return false;
    auto_free char *options = list_join(&job->options, "\n");
    auto_free char *bare = list_join(wanted, "\n");
    auto_free char *lines = job_with_credentials(job, bare);
    auto_free char *text = text_format("%s\n%s\n", options, lines);
    return job_write(job, WANTED, text, error);
}

static bool fetch(struct job *job, const struct list *wanted, struct error *error)
{
    auto_list struct list words = {0};
    list_add_each(&words, "-m", "pip", "download", "--no-deps", "-d", DOWNLOADED, "-r", WANTED,
                  NULL);
    return wanted->count == 0 || (write_wanted(job, wanted, error) &&
                                  run_pip(job, &words, (struct step_command){0}, error));
}

/* The report, new in pip 22.2, leaves out what the image already has. */
static bool make_plan(struct job *job, bool has_report, json_t **plan, struct error *error)
{
    auto_list struct list words = {0};
    if (has_report)
        list_add_each(&words, "-m", "pip", "install", "--dry-run", "--report", REPORT, NULL);
    else
        list_add_each(&words, "-m", "pip", "download", "-d", DOWNLOADED, NULL);
    add_requirements(job, &words);
    list_extend(&words, &job->names);
    if (!run_pip(job, &words, (struct step_command){0}, error))
        return false;

    if (!has_report) {
        auto_free char *folder = job_host_path(job, DOWNLOADED);
        auto_list struct list names = {0};
        bool listed = folder_list(AT_FDCWD, folder, &names, error);
        *plan = pip_plan_from_names(&names);
        return listed;
    }
    auto_buffer struct buffer text = {0};
    json_auto_t *report = NULL;
    return job_read(job, REPORT, &text, error) &&
           json_parse(buffer_text(&text), text.size, "pip's report", &report, error) &&
           pip_plan_from_report(report, plan, error);
}

static const char *text_of(json_t *item, const char *key)
{
    return json_string_value(json_object_get(item, key));
}

/* Where the job has the file, if it is one of the template's own. */
static char *local_path_of(const struct job *job, const char *url)
{
    auto_free char *decoded = url_decode(url);
    const char *path = text_after(decoded, "file://" JOB_LOCAL "/");
    return path && list_contains(&job->local_files, path) ? text_format(JOB_LOCAL "/%s", path)
                                                          : NULL;
}

static bool add_pin(struct job *job, json_t *item, struct error *error)
{
    const char *url = text_of(item, "url");
    auto_free char *local = local_path_of(job, url);
    auto_free char *name = file_name_of(url);
    auto_free char *path = local ? text_copy(local) : text_format(DOWNLOADED "/%s", name);
    bool is_remote = json_is_true(json_object_get(item, "direct")) && !local;
    auto_free char *bare = text_copy_span(url, strcspn(url, "?#"));
    struct pin pin = {.name = (char *)text_of(item, "name"),
                      .version = (char *)text_of(item, "version"),
                      .source = (char *)(is_remote ? url : path_name(bare))};
    return job_import(job, path, &pin, error) && lock_entry_add(job->entry, &pin, error);
}

/* A hash makes pip take the very file that it planned for, but it wants one for all or for none. */
static void list_wanted(const struct job *job, json_t *plan, struct list *wanted)
{
    auto_list struct list plain = {0};
    auto_list struct list hashed = {0};
    for (size_t i = 0; i < json_array_size(plan); i++) {
        json_t *item = json_array_get(plan, i);
        auto_free char *local = local_path_of(job, text_of(item, "url"));
        if (local || text_of(item, "commit"))
            continue;
        bool direct = json_is_true(json_object_get(item, "direct"));
        list_add_format(&plain, "%s%s%s", text_of(item, "name"),
                        direct ? " @ " : "==", text_of(item, direct ? "url" : "version"));
        if (text_of(item, "sha256"))
            list_add_format(&hashed, "%s --hash=sha256:%s", plain.items[plain.count - 1],
                            text_of(item, "sha256"));
    }
    list_extend(wanted, hashed.count == plain.count ? &hashed : &plain);
}

static bool resolve(struct job *job, struct error *error)
{
    char *rest = NULL;
    unsigned long major = strtoul(job->entry->basis + strlen("pip-"), &rest, 10);
    bool has_report = major > 22 || (major == 22 && *rest && strtoul(rest + 1, NULL, 10) >= 2);
    json_auto_t *plan = NULL;
    if (!make_plan(job, has_report, &plan, error))
        return false;

    auto_list struct list wanted = {0};
    if (has_report)
        list_wanted(job, plan, &wanted);
    if (!fetch(job, &wanted, error))
        return false;
    auto_list struct list commits = {0};
    for (size_t i = 0; i < json_array_size(plan); i++) {
        json_t *item = json_array_get(plan, i);
        if (text_of(item, "commit"))
            list_add(&commits, text_of(item, "commit"));
        else if (!add_pin(job, item, error))
            return fail_context(error, "cannot pin %s", text_of(item, "name"));
    }
    if (commits.count > 0)
        job->entry->details = json_pack("{so}", "commits", json_from_list(&commits));
    return true;
}

/* With a hash beside it, pip takes the pinned file even if the release has since gained others. */
static bool download(struct job *job, struct error *error)
{
    for (size_t i = 0; i < job->local_files.count; i++) {
        auto_free char *path = text_format(JOB_LOCAL "/%s", job->local_files.items[i]);
        if (is_python_archive(path) && !job_import(job, path, NULL, error))
            return false;
    }
    auto_list struct list wanted = {0};
    for (size_t i = 0; i < job->entry->pin_count && !job->packages->offline; i++) {
        const struct pin *pin = &job->entry->pins[i];
        bool is_remote = pin->source && strstr(pin->source, "://");
        if (!pin_is_present(job->packages, pin))
            list_add_format(&wanted, "%s%s%s --hash=sha256:%s", pin->name,
                            is_remote ? " @ " : "==", is_remote ? pin->source : pin->version,
                            digest_hex(&pin->sha256).text);
    }
    if (!fetch(job, &wanted, error))
        return job_fail_download(error);
    return job_import_folder(job, DOWNLOADED, error);
}

/* Wheels are asked for by name, as a path would be recorded in the image. */
static bool install(struct job *job, struct error *error)
{
    auto_list struct list wheels = {0};
    auto_list struct list sources = {0};
    list_add_each(&wheels, "-m", "pip", "install", "--no-deps", "--no-index", "--find-links",
                  JOB_FILES, NULL);
    size_t words = wheels.count;
    if (!json_to_list(json_object_get(job->entry->details, "commits"), "the lock's commits",
                      &sources, error))
        return false;
    for (size_t i = 0; i < job->entry->pin_count; i++) {
        const struct pin *pin = &job->entry->pins[i];
        auto_free char *name = file_name_of(pin->source ? pin->source : pin->name);
        if (!job_export(job, pin, name, error))
            return false;
        if (text_ends_with(name, ".whl"))
            list_add_format(&wheels, "%s==%s", pin->name, pin->version);
        else
            list_add_format(&sources, JOB_FILES "/%s", name);
    }
    if (wheels.count > words &&
        !run_pip(job, &wheels, (struct step_command){.keep = true, .no_network = true}, error))
        return false;

    /* Building from source may need tools from the index. They are not installed, or pinned. */
    auto_list struct list build = {0};
    list_add_each(&build, "-m", "pip", "install", "--no-deps", "-r", WANTED, NULL);
    return sources.count == 0 || (write_wanted(job, &sources, error) &&
                                  run_pip(job, &build, (struct step_command){.keep = true}, error));
}

const struct manager pip_manager = {"pip", basis, resolve, download, install};
