/*
 * The lean kernel: Debian's source, compiled with lean_kernel.config. The compiler is pinned as the
 * source is, and bootstrapped as a base is, so one lock gives the same bytes on every host.
 */
#include "builder/packages/lean_kernel.h"

#include "builder/packages/distribution.h"
#include "builder/packages/downloads.h"
#include "builder/packages/fetch.h"
#include "builder/packages/job.h"
#include "builder/steps/stage_state.h"
#include "common/base/text.h"

#define TOOLS_KIND "tools-for-kernel"
#define TOOLS_SUITE "bookworm"
#define TOOLS "bc bison flex gcc libc6-dev libelf-dev make xz-utils"
/* Any fixed time will do: the first of January 2024. */
#define TOOLS_EPOCH 1704067200
#define CONFIGURATION JOB_INPUT "/config"
#define RESULT JOB_OUTPUT "/vmlinux"

extern const char lean_script[];
extern const char lean_configuration[];
__asm__(".pushsection .rodata\n"
        "lean_script:\n"
        ".incbin \"builder/packages/lean_kernel.sh\"\n"
        ".byte 0\n"
        "lean_configuration:\n"
        ".incbin \"builder/packages/lean_kernel.config\"\n"
        ".byte 0\n"
        ".popsection");

/* The tools' request is a suite and then names, and a base's is the suite alone. */
static struct lock_entry as_base(const struct lock_entry *tools)
{
    struct lock_entry base = *tools;
    base.kind = "debian";
    base.request.count = 1;
    return base;
}

static bool resolve_tools(const struct packages *packages, struct lock_entry *tools,
                          struct error *error)
{
    struct lock_entry base = as_base(tools);
    struct list names = {tools->request.items + 1, tools->request.count - 1};
    return distribution_plan(packages, &base, &names, tools, error);
}

bool lean_kernel_pin(const struct packages *packages, struct pinned_kernel *kernel,
                     struct error *error)
{
    auto_list struct list request = {0};
    list_add_split(&request, TOOLS_SUITE " " TOOLS, " ");
    if (!lock_claim(packages->lock, TOOLS_KIND, &request, &kernel->tools, error) ||
        !downloads_resolve(packages, kernel->tools, resolve_tools, error))
        return false;
    auto_hasher struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, lean_script);
    hasher_add_text(hasher, lean_configuration);
    hasher_add(hasher, &kernel->package->pins[0].sha256, sizeof(struct digest));
    for (size_t i = 0; i < kernel->tools->pin_count; i++)
        hasher_add(hasher, &kernel->tools->pins[i].sha256, sizeof(struct digest));
    kernel->digest = hasher_finish(hasher);
    return true;
}

static bool compile_on(struct build_stage *stage, const struct packages *packages,
                       const struct pinned_kernel *kernel, struct pin *result, struct error *error)
{
    struct lock_entry base = as_base(kernel->tools);
    auto_job struct job job = {.packages = packages, .stage = stage, .step = &(struct step){0}};
    if (!fetch_pins(packages, kernel->package, NULL, error) ||
        !distribution_apply(packages, &base, stage, error) || !job_prepare(&job, error) ||
        !job_export(&job, &kernel->package->pins[0], "source.deb", error) ||
        !job_write(&job, CONFIGURATION, lean_configuration, error))
        return false;
    stage->layers.base_count = stage->layers.count;

    auto_list struct list argv = {0};
    argv_add_script(&argv, lean_script);
    list_add_each(&argv, JOB_FILES "/source.deb", CONFIGURATION, RESULT, NULL);
    job.task = task_begin("compile the lean kernel, which takes minutes and is done once");
    if (!job_run(&job, (struct step_command){.argv = &argv, .no_network = true}, error) ||
        !job_import(&job, RESULT, result, error))
        return false;
    task_succeed(job.task);
    return true;
}

/* Always in the host's sandbox: a guest would need a kernel, and hours. */
static bool compile(const struct packages *packages, const struct pinned_kernel *kernel,
                    struct pin *result, struct error *error)
{
    struct workshop workshop = {
        .store = packages->store, .executor = host_executor(), .offline = packages->offline};
    struct build_stage stage = {
        .workshop = &workshop, .epoch = TOOLS_EPOCH, .title = "the kernel's compiler"};
    bool compiled = compile_on(&stage, packages, kernel, result, error);
    layers_clear(&stage.layers);
    host_network_clear(&workshop.network);
    return compiled || fail_context(error, "cannot make the lean kernel");
}

bool lean_kernel_open(const struct packages *packages, const struct pinned_kernel *kernel, int *fd,
                      struct error *error)
{
    if (!downloads_recall_product(packages->store, &kernel->digest, fd, error))
        return false;
    struct pin result = {.name = "the lean kernel", .version = kernel->package->pins[0].version};
    return *fd >= 0 ||
           (compile(packages, kernel, &result, error) &&
            downloads_remember_product(packages->store, &kernel->digest, &result.sha256, error) &&
            pin_open(packages, &result, fd, error));
}
